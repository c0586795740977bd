"""What agents are told: search, the startup index, reminders and pauses."""
