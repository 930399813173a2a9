"""The columns that a mixture is about."""
