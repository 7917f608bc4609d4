"""The settings of a cluster, and which jobs it can run at all."""
