"""Streaming decompression. Nothing goes to disk."""
