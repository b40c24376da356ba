"""The ``fits`` block."""
