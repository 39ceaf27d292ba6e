"""Recording a script: by the `command`, or from within by a `recorder`.

Either makes a `job`, which is a folder of events within the results folder, and has the `storer` process `storing` it.
"""
