"""The ``fit_comparisons`` block."""
