"""gplearn: the `names` of its functions, and the `observer` of its estimators."""
