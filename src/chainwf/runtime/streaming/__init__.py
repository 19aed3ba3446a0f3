"""Run a workflow as a stream: a batch at a time, each committed with its offsets, state and output."""
