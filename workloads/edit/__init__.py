"""What-if changes to a workload: picking jobs, moving them, and changing their times."""
