"""One file for each format that only comes in. `readers` has the table of all formats."""
