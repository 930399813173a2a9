"""Default fits on data as people bring them: rounded, capped, holed, scarce."""
