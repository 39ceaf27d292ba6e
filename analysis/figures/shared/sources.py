"""The two papers whose figures are redrawn."""

REVIEW = (
    "Poli and Langdon (1998), “A review of theoretical and experimental results on schemata in genetic programming”"
)
SIZE_PAPER = (
    "McPhee and Poli (2001), “A schema theory analysis of the evolution of size in genetic programming with linear "
    "representations”"
)
