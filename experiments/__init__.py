"""What a user asks for: read a `study`, `run` it or `forecast` it, record `scripts`, `audit` an operator, or question
`populations` from `population_files`. Each command in `cli` is a thin call of one of these.
"""
