"""A scheduler inside a running Spark: the plug-in's source, its build, and the process behind it."""
