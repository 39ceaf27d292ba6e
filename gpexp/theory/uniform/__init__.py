"""Uniform crossover, which tosses a coin at every place of the parents' common region."""
