"""The ``histograms`` block."""
