"""Selection, operators, the breeding plan and the engines."""
