"""From an application's queries to jobs, with their DAGs and times."""
