"""Data on the edges of a DAG, and its way from machine to machine."""
