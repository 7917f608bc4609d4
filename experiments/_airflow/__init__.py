"""What `validate`, `diagnose`, `size` and `deploy` do with the history of an Airflow."""
