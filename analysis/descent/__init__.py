"""Who descends from whom, node by node.

`tracing` follows nodes through one generation's births. `lineage` carries labels forwards from the first generation,
and `ancestors` follows one program backwards.
"""
