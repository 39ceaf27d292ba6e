"""Filling a results folder. The `runner` hands runs to a `worker` or a `cluster`, `resuming` any that are stored.
`importing` takes another tool's, `reproduce` the papers', and `verify` checks a folder.
"""
