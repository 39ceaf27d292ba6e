"""Both papers again: their figures, and their claims checked against runs."""
