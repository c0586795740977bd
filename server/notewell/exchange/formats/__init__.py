"""One file for each format that only comes in. `importers` has the table of all formats."""
