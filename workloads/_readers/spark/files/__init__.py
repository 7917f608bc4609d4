"""From a path to the lines of each event log."""
