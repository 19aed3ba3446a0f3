"""The Spark engine. pyspark is imported only when it is used, so checking a workflow for Spark needs none."""
