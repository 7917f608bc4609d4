"""The history of an Airflow 2.10 or 3.x, from its REST API."""
