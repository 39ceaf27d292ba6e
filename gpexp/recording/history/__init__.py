"""A script's events under one numbering, as `tables` on disk, and the `genealogy` of its individuals."""
