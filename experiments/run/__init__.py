"""Filling a results folder. The `runner` hands each unfinished or damaged run to a `worker` or a `cluster`, and
`resuming` goes on from its last sound generation. Also `importing`, `reproduce` for the papers, and `verify`.
"""
