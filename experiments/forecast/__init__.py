"""Looking ahead: `forecasting` by a chain or an `ensemble`, a `what_if` from a stored run, and the `infinite`."""
