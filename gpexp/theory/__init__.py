"""Exact expectations and bounds. Nothing here knows an operator's name or a setting.

`child` says what an operator must tell. Each family of operators has a folder of sums, with up to three forms: parents
from a mating `pool`, given parents (`calls`), and a whole `space`. `next_generation` mixes the first at the operators'
rates, `predictions` adds the `bounds`, and `spaces` mixes the last. `listed` serves an operator of no family.
"""
