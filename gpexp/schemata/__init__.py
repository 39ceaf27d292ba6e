"""Schemata. `patterns` are counted by programs (`matching`), and `fragments` by instances (an `automaton`).

`notation` reads both. The `census` counts all that a population holds; `search`, `consensus` and `sampling` pick some.
"""
