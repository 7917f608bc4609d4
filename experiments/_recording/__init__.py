"""`sched-sim record`: running queries on real Spark, and keeping their profiles."""
