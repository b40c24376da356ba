"""Confusion matrices and the metrics of a cut, at one threshold or over all."""
