"""Latent profile analysis: the table of models, and what is then asked of the one that is chosen."""
