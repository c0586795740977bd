"""What notes say about a worktree, and whether it still holds: cited paths, renames and branches."""
