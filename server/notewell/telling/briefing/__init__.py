"""What a session is told unasked, and the receipts for it."""
