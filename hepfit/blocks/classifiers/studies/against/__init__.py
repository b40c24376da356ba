"""The ``against`` block."""
