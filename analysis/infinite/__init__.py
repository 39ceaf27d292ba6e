"""A variant's `infinite_population`, which for linear programs may reduce to `length_equations`."""
