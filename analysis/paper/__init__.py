"""Both papers again. Their `claims` are checked against runs, after a `search` of the settings that they leave open."""
