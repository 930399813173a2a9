"""Statistics -> parameters: the covariance families, priors and constraints."""
