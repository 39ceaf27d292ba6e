"""From what a script did to its runs and generations. Nothing here knows which GP library the script uses.

In the script's process, an adapter writes `events` in a `notebook`, and decides nothing. The pages go through a `spool`
to another process, which gathers their `history` and finds the `generations`. `booking` gives each call to one of
those, and `accounts` checks that nothing is left over.
"""
