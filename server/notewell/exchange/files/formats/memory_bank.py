"""A memory bank, as Cline, Roo and Kilo's rules keep one: the brief, the context, patterns and progress."""

from pathlib import Path

from notewell.exchange.files.formats import markdown

read = markdown.read


def detect(path: Path, names: set[str]) -> bool:
    return path.is_dir() and (path.name == "memory-bank" or bool(names & {"activeContext.md", "projectbrief.md"}))
