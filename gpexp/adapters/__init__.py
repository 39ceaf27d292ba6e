"""All that knows a library's names and insides: `deap` and `gplearn`, each with its table of `names`.

A recorded script starts in `launch`. A `watch` waits for a library's import, and that library's observer then puts
`hooks` on its functions.
"""
