"""Figures of regressions and training logs."""
