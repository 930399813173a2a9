"""Statistics -> parameters: the covariance families, priors, constraints and the variance floor."""
