"""The folders on disk: identity, files, locks, settings and the journal."""
