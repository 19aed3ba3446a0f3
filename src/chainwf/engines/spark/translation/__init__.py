"""From DuckDB's SQL to Spark SQL with the same meaning. DuckDB gives the type of every part."""
