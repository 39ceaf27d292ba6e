"""Breeding a run. `scheme` turns settings into a selection and operators, and `models` does that for a library's
functions. The `loop` draws each generation's births, and one of the `engines` carries them out and scores the children.
"""
