"""Cursor's rules: an `.mdc` file, or a folder of them."""

from pathlib import Path

from notewell.exchange.files.formats import markdown

read = markdown.read


def detect(path: Path, names: set[str]) -> bool:
    return path.name in (".cursor", ".cursorrules") or any(
        name.lower().endswith(".mdc") for name in (path.name, *names)
    )
