"""Studies, the parallel runner and the command line."""
