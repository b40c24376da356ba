"""A score's histograms by class, and the rates at its thresholds."""
