"""The one drawing of a tree, which serves the report, the explorer and notebooks.

`layout` places a tree's nodes, and `chains` those of a chain. `svg` draws them. `programs`, `births` and `schemata` say
how each node should look.
"""
