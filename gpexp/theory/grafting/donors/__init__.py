"""Where a graft comes from: a mate in the `population`, or a tree that is `grown` by our rule or a library's."""
