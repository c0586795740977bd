"""Whether what a note names is still in the code: paths, scripts, symbols, renames and branches."""
