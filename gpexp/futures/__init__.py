"""Exact theory over many generations, for a study's own problem, scheme and first population."""
