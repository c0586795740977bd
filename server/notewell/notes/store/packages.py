"""The packages of a monorepo: the folders below the top that have a manifest or a rules file of their own."""

import os
import re
from contextlib import suppress

from notewell.errors import NotewellError
from notewell.notes.store.identity import locate, true_path

_OF_A_PACKAGE = re.compile(
    r"package\.json|deno\.jsonc?|pyproject\.toml|setup\.py|Cargo\.toml|go\.mod|pom\.xml|build\.gradle(?:\.kts)?|Gemfile"
    r"|composer\.json|mix\.exs|pubspec\.yaml|Package\.swift|.+\.[cf]sproj|(?:AGENTS|CLAUDE|GEMINI)\.md"
)


def package_at(cwd: str, user_home: str) -> str:
    """The nearest, from the top of the worktree."""
    with suppress(NotewellError, OSError):
        folder = true_path(cwd)
        while not os.path.isdir(folder) and folder != os.path.dirname(folder):
            folder = os.path.dirname(folder)
        place = locate(folder, user_home)
        while place and folder.startswith(place.worktree + os.sep):
            if any(map(_OF_A_PACKAGE.fullmatch, os.listdir(folder))):
                return folder[len(place.worktree) + 1 :].replace(os.sep, "/")
            folder = os.path.dirname(folder)
    return ""
