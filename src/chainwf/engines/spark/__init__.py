"""The Spark engine. Only `connecting.py` imports pyspark, so checking a workflow for Spark needs none."""
