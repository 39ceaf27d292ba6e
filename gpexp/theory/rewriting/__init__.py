"""Mutations that rewrite a program at one node, or change its symbols and keep its shape (`calls`, `redrawing`,
`constants`).
"""
