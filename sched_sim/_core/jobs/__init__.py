"""Jobs and stages in the system, and the lists that find them quickly."""
