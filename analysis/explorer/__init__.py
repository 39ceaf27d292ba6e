"""The explorer: a page on this machine, in which a reader steps through a results folder.

The page, in `static/`, holds the reader's `choice` in its address, and asks the `server` for each of its panels. The
`views` make a panel from the `folder` out of a few kinds of `parts`, which the page only draws. What takes longer than
one generation goes to the `background`, and the page asks again until it is ready.
"""
