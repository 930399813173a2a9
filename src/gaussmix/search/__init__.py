"""The search for a model's best optimum: starts, moves, and when to stop."""
