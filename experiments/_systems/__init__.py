"""What is particular to Spark, to dbt, or to neither."""
