"""Auto-save: from what a session says to its record, and from there to notes and the inbox."""
