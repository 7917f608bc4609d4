"""From episodes to a better policy: returns, baselines, losses and steps."""
