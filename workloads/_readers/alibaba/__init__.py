"""Alibaba's 2018 cluster trace."""
