"""The operators of DEAP and gplearn that are not simply one of a study's. Their own code breeds, so they only predict.

Each adapter's `names` says which class models which function. `primitive_sets` serves those that draw symbols.
"""
