"""The policy-gradient trainer."""
