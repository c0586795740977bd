"""YAML from strangers: every scalar a string, and no document that could exhaust time or memory."""

from __future__ import annotations

import re
from typing import Any

from notewell import limits

# Where a tab, or a no-break space from a web page, can only be meant as spaces: an indentation, and after a key.
_LAYOUT = re.compile(r"(?m)^[ \t\xa0]*+(?:-[ \t\xa0]++)?(?:\w++:[ \t\xa0])?")


class YamlError(ValueError):
    """What is wrong, without quoting the text, and on which line, counted from 1."""

    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(reason)
        self.line = line


class Items(list[Any]):
    """A list that knows the line of each item."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[int] = []

    def take(self, value: object, line: int) -> None:
        self.append(value)
        self.lines.append(line)


def load(text: str) -> Any:
    """Strings, `Items` and dictionaries. Raises `YamlError`."""
    from ruamel.yaml import YAML, events
    from ruamel.yaml.error import YAMLError

    if len(text) > limits.YAML_BYTES:
        raise YamlError(f"the YAML is over {limits.YAML_BYTES // limits.MB} MB")
    text = _LAYOUT.sub(lambda layout: layout[0].replace("\xa0", " ").replace("\t", "  "), text)
    # Building from events lets the limits apply before anything deep or large exists.
    levels: list[tuple[Items, Any]] = [(Items(), None)]
    anchors: dict[str, Any] = {}
    aliases = 0
    try:
        for event in YAML(typ="base", pure=True).parse(text):
            line = event.start_mark.line + 1
            if isinstance(event, events.CollectionStartEvent):
                if len(levels) > limits.YAML_DEPTH:
                    raise YamlError(f"the YAML is nested deeper than {limits.YAML_DEPTH} levels", line)
                levels.append((Items(), event))
                continue
            if isinstance(event, events.AliasEvent):
                aliases += 1
                if aliases > limits.YAML_ALIASES:
                    raise YamlError(f"the YAML has more than {limits.YAML_ALIASES} aliases", line)
                if event.anchor not in anchors:
                    raise YamlError("a YAML alias names no anchor", line)
                levels[-1][0].take(anchors[event.anchor], line)
                continue
            if isinstance(event, events.ScalarEvent):
                value: Any = event.value
            elif isinstance(event, events.CollectionEndEvent):
                value, event = levels.pop()
                if isinstance(event, events.MappingStartEvent):
                    value = _mapping(value, event.start_mark.line + 1)
            else:
                continue
            if event.anchor:
                anchors[event.anchor] = value
            levels[-1][0].take(value, event.start_mark.line + 1)
    except (YAMLError, AssertionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise YamlError("the YAML is not valid; check quotes and indentation", mark.line + 1 if mark else 1) from None
    except YamlError:
        raise
    except (ValueError, OverflowError, RecursionError):
        raise YamlError("the YAML is not valid; check its escapes") from None
    documents = [document for document in levels[0][0] if document != ""]
    if len(documents) > 1:
        raise YamlError("the YAML holds several documents; keep one to a file")
    return documents[0] if documents else None


def _mapping(items: list[Any], line: int) -> dict[str, Any]:
    pairs = [(key, value) for key, value in zip(items[::2], items[1::2], strict=True) if isinstance(key, str)]
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise YamlError("a YAML field is given twice", line)
    return mapping
