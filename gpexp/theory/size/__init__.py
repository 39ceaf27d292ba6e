"""Size alone: the next generation's `mean`, infinite populations of linear programs, and where sizes settle."""
