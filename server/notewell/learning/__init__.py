"""From what the user says to notes: their own words, what sounds lasting, whom to trust, and the inbox."""
