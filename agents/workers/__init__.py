"""Where runs are carried out: this process, other local ones, or Ray."""
