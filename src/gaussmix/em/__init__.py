"""The EM loop, with its stopping rule and acceleration, and the search that calls it."""
