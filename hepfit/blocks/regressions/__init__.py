"""The ``regressions`` block."""
