"""Figures of histograms and stacks."""
