"""Why jobs are slow, and what would help."""
