"""Past sessions: finding them, passing them through auto-save, and remembering which have come in."""
