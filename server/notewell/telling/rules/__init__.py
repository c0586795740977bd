"""Whether a tool call may break a rule: what the call would do, and which triggers that matches."""
