"""Exact theory of what a Boolean child computes (McPhee, Ohs and Hutchison 2008).

Most operators put a graft into a context, and each of those has a behaviour of its own. `swaps` lists which meet, with
`random_grafts` for mutation, and `contexts` sums over the distinct pairs. Uniform crossover and point mutation change
many places at once, and have an `automaton` in place of that. `children` chooses between the two, and `terms` falls
back on an estimate where both cost too much.
"""
