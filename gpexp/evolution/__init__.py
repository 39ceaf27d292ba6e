"""A study's settings as objects, the loop over generations, and the two engines."""
