"""Where the rows live. Nothing above this package knows."""
