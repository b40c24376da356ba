"""How well a predictor reproduces the truth: residuals, resolution, R², and learning curves."""
