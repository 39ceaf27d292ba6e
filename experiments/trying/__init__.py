"""`gpexp try`: running a study or a script as it is, and under each change that its diagnosis suggests.

`command` leads. `cures` suggests the changes, in a study's keys. `studies` and `scripts` each put a change in and run
it, and `lines` says how a script would write it. `analysis.comparison.trial` judges the runs.
"""
