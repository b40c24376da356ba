"""Results in the formats of other programs. These read results and compute nothing."""
