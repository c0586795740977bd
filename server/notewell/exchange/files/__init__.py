"""Importing and exporting files: other tools' notes, seeds, vaults and JSON Lines."""
