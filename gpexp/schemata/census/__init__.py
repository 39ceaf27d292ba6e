"""Counting and listing the distinct schemata of a population."""
