"""What a user asks for: to read a `study`, `run` it or `forecast` it, record `scripts`, question `populations`, or
`audit` an operator. Each command in `cli` is a thin call of one of these.
"""
