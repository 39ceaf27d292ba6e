"""A script's runs in a results folder.

A run is stored as its *history*: each version once, and each list by what changed. `extracts` cuts that out of all that
the script did, and `publishing` puts it in the folder. When the run is first read, `expansion` derives from it the
tables that a study's run has.
"""
