"""NumPy and SciPy, with no Python loop over edges. Values for vertices are in memory, and edges come in blocks."""
