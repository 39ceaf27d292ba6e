"""What programs compute, as against how they are written.

A problem's `Behaviour` (in `base`) tells which programs and subtrees compute the same. `truth_tables` is that of the
Boolean problems, which also knows what each context computes. `shrinking` takes code with no effect out of a program,
and `probing` finds such things out by calling a score of which nothing else is known.
"""
