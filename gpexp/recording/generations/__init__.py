"""Finding a script's generations. `tracks` follows the lists that each line handed over, `choice` takes some as
`runs`, and `ends` adds a first or last generation from another line. `logbooks` places the script's own statistics.
"""
