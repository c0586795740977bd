"""Finding notes: search, keys, links and the startup index."""
