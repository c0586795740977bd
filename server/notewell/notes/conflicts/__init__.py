"""Notes that contradict or reword each other."""
