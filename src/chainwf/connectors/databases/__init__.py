"""Tables that other systems keep. They are read a batch at a time into a Parquet file, which any engine reads."""
