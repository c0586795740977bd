"""Sharing notes through a Mem0 server."""
