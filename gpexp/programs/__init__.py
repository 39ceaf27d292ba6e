"""Programs. `symbols` is a problem's alphabet, and `trees` holds many programs as one flat array of its codes.

`structure`, `distinct` and `common_region` read such arrays; `random_trees` and `space` make them. `notation` is text.
"""
