"""From what a user writes to checked settings: `files` has sweeps and variants, `resolve` one variant's keys, and
`checks` what is tried before a run. The `catalogue` lists what can be named.
"""
