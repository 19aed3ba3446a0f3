"""Local files: finding them, reading each format, and replacing them atomically."""
