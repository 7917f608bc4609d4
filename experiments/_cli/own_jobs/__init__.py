"""The commands for a user's own logs, tables and queries."""
