"""The HTML report. `page` gathers its parts and `html` writes them. The `wording` of the answers, the rest of the
`first_screen`, what was `compared` and what is said of a `script` each have a module.
"""
