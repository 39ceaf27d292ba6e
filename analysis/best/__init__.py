"""The `choice` of a best `program`, which is simplified and given as a `formula`; the `front` of size against score;
and when its subtrees rose, in `rises`.
"""
