"""How the components are mixed: their weights, and the noise."""
