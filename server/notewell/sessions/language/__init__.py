"""The text of a turn: what the user typed or dictated, marked lines, and our own words. It touches no file."""
