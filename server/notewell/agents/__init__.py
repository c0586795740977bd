"""A main file for each agent, with its dialect of hooks and the entries that connect it to Notewell."""

# Each agent's file and class. They are texts, so that a hook imports no agent but its own.
AGENTS = {
    "claude-code": "claude_code.ClaudeCode",
    "codex": "codex.Codex",
    "gemini": "gemini.Gemini",
    "cursor": "cursor.Cursor",
    "vscode": "vscode.VsCode",
    "claude-desktop": "claude_desktop.ClaudeDesktop",
    "kilo": "kilo.Kilo",
    "opencode": "opencode.OpenCode",
}
