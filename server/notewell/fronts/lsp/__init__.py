"""What an editor can ask of an open memory file."""
