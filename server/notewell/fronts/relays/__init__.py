"""`notewell lsp` and `notewell mcp`, which relay to the daemon."""
