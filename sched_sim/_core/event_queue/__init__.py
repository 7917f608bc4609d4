"""The events that lie ahead: the ends of tasks, moves and delays."""
