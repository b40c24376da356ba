"""ROC curves, their areas, and paired comparisons of scores."""
