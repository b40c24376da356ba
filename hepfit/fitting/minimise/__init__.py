"""From costs and parameters to the lowest minimum and its covariance."""
