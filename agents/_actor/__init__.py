"""The learned scheduler: its features, its PyG network, its compiled twin and its file."""
