"""Exact expectations, bounds and infinite-population models. Nothing here knows an operator's name or a setting."""
