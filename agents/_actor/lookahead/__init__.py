"""Search on forks, with a policy to suggest and to play out its choices."""
