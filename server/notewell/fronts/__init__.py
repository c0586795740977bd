"""The front ends: each parses its input, calls one method and prints."""
