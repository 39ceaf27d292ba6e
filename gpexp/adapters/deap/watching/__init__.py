"""Watching a DEAP script from within its own process.

`observer` puts the handlers on DEAP's functions. Each thread has a `scribe`, which keeps track of its individuals and
writes in its notebook. All this loads nothing heavier than DEAP does, draws no random number, and changes no
individual.
"""
