"""The results `folder`. Its `manifest` has the variants, and each run's `run_log` names its `files`.

The `writer` stores a run, with its `summary`, and the `reader` rebuilds it. Runs that were bred elsewhere come in
through `recording` and `judging`, and a script's through `script`. What analysis derives is kept in a `cache`.
"""
