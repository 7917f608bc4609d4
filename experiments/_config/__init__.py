"""Config files, the flags over them, and the scenario that they give."""
