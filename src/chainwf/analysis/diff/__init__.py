"""Tell what an edit to a workflow changes."""
