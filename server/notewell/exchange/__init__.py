"""The ways in and out: files, past sessions, links, Mem0 and other machines."""
