"""Results for people to read: terminal tables, CSV, figures and HTML."""
