"""What a user's own torch network is given. It is apart from `agents`, which imports no torch."""

from agents._actor.network.state_change_batching import Batch

__all__ = ["Batch"]
