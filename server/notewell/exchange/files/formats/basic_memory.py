"""basic-memory: a file for each entity, with observations such as `- [decision] …`, and relations as links."""

import re
from dataclasses import replace
from itertools import islice
from pathlib import Path

from notewell.exchange.files import vault
from notewell.exchange.files.batch import ImportBatch, start_of
from notewell.exchange.files.formats import markdown
from notewell.notes.documents.pieces import Piece
from notewell.notes.format.markdown import split_lines
from notewell.notes.format.model import KINDS, timestamp
from notewell.notes.format.topic import parse_topic

_ENTITY = re.compile(r"(?ms)\A\W{0,3}---.*?^permalink:.*?^---.*^\s*[-*] (?:\[[^\]\n]{2,40}\] |\w+ \[\[)")
_OBSERVATION = re.compile(r"\[([^\]\n]{2,40})\] +")
_EMPTY_HEADING = re.compile(r"(?im)^#+ observations\s*(?=^#|\Z)")
_OTHER_KINDS = {"requirement": "constraint", "rule": "constraint", "convention": "constraint", "tech": "tooling"}


def detect(path: Path, names: set[str]) -> bool:
    files = islice(path.rglob("*.md"), 20) if path.is_dir() else [path]
    return any(_ENTITY.match(start_of(file)) for file in files)


def read(batch: ImportBatch, source: Path) -> None:
    for path in batch.files_in(source):
        if (text := batch.read(path)) and _ENTITY.match(text.replace("\r", "\n")):
            _read_entity(batch, path, text)
        elif text:
            markdown.read_text(batch, path, text)


def _read_entity(batch: ImportBatch, path: Path, text: str) -> None:
    """Each observation is a note. All else is one more, which links find by the entity's title."""
    topic, lines, modified = parse_topic(text), split_lines(text), path.stat().st_mtime
    title = topic.get("title") or path.stem
    for number, piece in enumerate(markdown.pieces_of(batch, path, text)):
        if piece.is_bullet and "\n" not in piece.bare and (category := _OBSERVATION.match(piece.bare)):
            if lines[piece.line].strip().endswith(piece.bare):
                lines[piece.line] = ""
            above = [each for each in piece.headings if each.casefold() not in ("observations", title.casefold())]
            name = category[1].strip().casefold()
            kind = name if name in KINDS and name != "correction" else _OTHER_KINDS.get(name)
            note = Piece(piece.line, (title, *above, *([] if kind else [name])), piece.bare[category.end() :])
            fields = {"kind": kind or note.kind, "updated": timestamp(modified - number / 1000)}
            batch.add(path, piece.line + 1, note.text, fields)
    rest = _EMPTY_HEADING.sub("", parse_topic("".join(lines)).text).strip()
    if re.search(r"(?m)^[^#\s]", rest):
        rest = rest if title.casefold() in rest.partition("\n")[0].casefold() else f"# {title}\n\n{rest}"
        vault.read_note(batch, path, replace(topic, text=rest, fields={**topic.fields, "key": title}))
