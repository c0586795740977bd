"""Other people's Markdown, cut into pieces that can each be a note. It touches no file."""
