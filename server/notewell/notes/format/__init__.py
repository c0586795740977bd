"""Notes and their Markdown. Pure: nothing here touches a file."""
