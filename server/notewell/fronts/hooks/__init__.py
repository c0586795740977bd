"""`notewell hook`: an agent's events, answered in time."""
