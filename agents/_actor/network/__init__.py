"""The actor in torch-geometric. Importing these modules imports torch."""
