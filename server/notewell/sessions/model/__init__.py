"""The optional model that reads turns in the background: its queue, its request and its endpoint."""
