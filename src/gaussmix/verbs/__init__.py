"""The public verbs, and the steps that they share."""
