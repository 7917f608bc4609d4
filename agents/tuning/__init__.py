"""Fitting a scheduler's parameters."""
