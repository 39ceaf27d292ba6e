"""One population's schemata: `listings`, the `top` ones, and a prediction's `derivation` and `explanation`."""
