"""What knows DEAP's insides: converting its trees, calling its functions, and watching a script."""
