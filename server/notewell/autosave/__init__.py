"""From a session's turns to digests and notes, and the inbox in which a person decides on them."""
