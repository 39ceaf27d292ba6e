"""Recording a script: by the `command`, or from within by a `recorder`.

Either makes a `job`, a folder of events within the results folder. A `storer` process stores it, by way of `storing`.
"""
