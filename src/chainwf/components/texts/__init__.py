"""Components that find fields in a column of text."""
