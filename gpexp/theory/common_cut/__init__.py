"""Crossovers that cut both parents at one place of their common region. Their calls are summed as grafts."""
