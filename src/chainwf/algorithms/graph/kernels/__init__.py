"""NumPy and SciPy, with no Python loop over edges."""
