"""Exact theory over many generations, from a study's `start`: the `infinite` population, and a finite one's `chain`."""
