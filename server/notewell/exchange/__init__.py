"""Notes that come and go: imports, exports, seeds, Kilo, moved repositories and Mem0."""
