"""All that is derived from a memory folder's files. Any of it can be deleted, and is then built again."""
