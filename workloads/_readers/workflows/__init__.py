"""Workflows: graphs of single tasks, each of which becomes one job."""
