"""Variants side by side: the `paired_tests`, and their `printing` for a paper."""
