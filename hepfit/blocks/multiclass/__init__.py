"""The ``multiclass`` block."""
