"""A scheduler inside a running Spark: the plug-in, its build, and the process behind it."""
