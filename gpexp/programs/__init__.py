"""Symbols, trees, and their text notation."""
