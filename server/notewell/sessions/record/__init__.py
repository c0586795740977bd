"""The record: one redacted, append-only file for each session. docs/format.md has its lines."""
