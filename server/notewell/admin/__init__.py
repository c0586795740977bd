"""Looking after a project: its switches, status, settings and purge."""
