"""Exact theory of single calls of an operator, given the very parents that each call was handed."""
