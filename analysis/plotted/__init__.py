"""The data of each figure, as tidy tables. An empty table means that the study has no such figure."""
