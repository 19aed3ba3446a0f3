"""The same algorithms as SQL that the engine runs round after round."""
