"""Run a plan's stages, and tell listeners what happens."""
