"""What happened to a run. The `rules` judge each run, `answers` sums them up over a study, and `advice` says what a
change would do. `children` compares each child's score with its parent's.
"""
