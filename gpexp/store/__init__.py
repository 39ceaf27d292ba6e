"""The results `folder`. Its `manifest` has the variants. Each run's `run_log` names its `files`, and finds damage.

The `writer` stores a run, with its `summary`, and the `reader` rebuilds it. `bred_elsewhere` adds an import or a
`script`'s run, `judging` whether its whole generations have a theory. What analysis derives is kept in a `cache`.
"""
