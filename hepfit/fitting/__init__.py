"""Fits to histograms, events, points and efficiencies, and how good they are."""
