"""Operators that put one of the `donors`' subtrees at one cut: standard crossover and its kin, and subtree mutation.

`chains` is a quicker sum for linear programs, and `paired` a slower one for cuts that depend on each other.
"""
