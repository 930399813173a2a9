"""The fitted object: a mixture, what it can be asked, and its file format."""
