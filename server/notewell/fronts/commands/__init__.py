"""What every front end shares: the method table, the command grammar, and replies as text."""
