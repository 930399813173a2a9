"""How well `cluster` and `fit_classes` find groups, and how fast."""
