"""Naive enumerators in exact fractions. They import nothing from gpexp."""
