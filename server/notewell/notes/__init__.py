"""Notes and their files: what a note is, where it is kept, and how it changes."""
