"""Plumbing for users' files: errors, text, tables, archives and safe writes."""
