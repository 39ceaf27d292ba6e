"""Watching a DEAP script from within its own process.

`hooks` puts a handler around a function. `observer` has the handlers, and notes each call in terms of `versions` of
individuals. `history` works out which populations are generations, and sends each as a message of `seen`.

All this loads nothing heavier than DEAP does, draws no random number, and changes no individual.
"""
