"""The ``fraction_scans`` block."""
