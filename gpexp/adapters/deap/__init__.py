"""DEAP: its `nodes` as symbols and its trees in flat `form`; a user's `functions` within a study; `inspection` of what
a function is, held against `source_digests`; `watching` a script; and `changing` its toolbox.
"""
