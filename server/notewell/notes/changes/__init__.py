"""Saving, forgetting, undoing, checking and promoting notes."""
