"""Spark event logs. docs/spark-logs.md states the rules.

`containers` finds each log, `lines` reads it and `events` decodes it. `application` keeps what
matters, `queries` turns that into jobs, and `reader` joins those into a workload.
"""

from workloads._readers.spark.reader import looks_like_spark, read_spark

__all__ = ["looks_like_spark", "read_spark"]
