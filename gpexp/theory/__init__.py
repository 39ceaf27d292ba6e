"""Exact expectations, bounds and infinite-population models. Nothing here touches a file."""
