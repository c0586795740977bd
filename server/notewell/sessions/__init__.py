"""Sessions and learning: what was said, and what becomes of it."""
