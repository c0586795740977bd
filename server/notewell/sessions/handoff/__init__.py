"""The hand-off: where a session's work stands, for the session that goes on with it."""
