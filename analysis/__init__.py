"""The analysis of stored runs. Nothing here asks where a run came from, only what it has.

`predictions`, the `ledger` and `descent` are `derived` from a run, and cached. `verdicts` and the `diagnosis` judge
those. `tables` gives all of it to the `stored_study`, from which `figures` and the `report` are made.
"""
