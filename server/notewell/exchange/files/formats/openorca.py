"""OpenOrca's `.orca/memory`: a list of bullets for each session."""

import re
from pathlib import Path

from notewell.exchange.files.formats import markdown

read = markdown.read


def detect(path: Path, names: set[str]) -> bool:
    return any(re.fullmatch(r"\d{8}-[0-9a-f]{6}\.md", name) for name in names)
