"""Programs as text. Text becomes `tokens`, then names (`reading`, with `infix` if `dialect` says so), then codes
(`parsing`). `printing` goes back, with `overloads` for names that need their types. `tabular` reads delimited files.
"""
