"""A project as one call has it: opened, read through a view, and changed in a transaction."""
