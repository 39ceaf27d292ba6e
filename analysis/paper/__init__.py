"""Reproducing both papers: their `claims` are checked against runs, after a `search` of the settings left open."""
