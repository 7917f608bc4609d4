"""The `target` folder of a dbt run, which becomes one job whose executors are dbt's threads."""
