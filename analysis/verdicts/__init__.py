"""Does theory agree? Tests `by_stage` and `by_generation` give `findings`, which `table` corrects."""
