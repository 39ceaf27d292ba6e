"""What can be laid over a selection to control size: `handicaps` such as `parsimony`, and then the `ceiling`."""
