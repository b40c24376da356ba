"""The ``classifiers`` block."""
