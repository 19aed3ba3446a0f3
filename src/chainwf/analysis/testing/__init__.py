"""Run a workflow's own tests: given rows in, expected rows out."""
