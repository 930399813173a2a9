"""The covariances: their families, their storage and their updates."""
