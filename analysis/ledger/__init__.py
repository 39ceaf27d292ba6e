"""Why size changes. `stages` says what each stage of a generation was handed, and `accounting` what it did and should
have done. `symbol_counts` does that for symbols, and `inviable` accounts for code that cannot matter.
"""
