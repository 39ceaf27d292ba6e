"""Schemata: what they match, and how many a population holds."""
