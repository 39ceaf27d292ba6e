"""Symbols, trees, their text notation, and their DEAP form."""
