"""Between JSON and Python: arguments checked against a schema, and replies to and from the wire."""

from __future__ import annotations

import dataclasses
import inspect
import keyword
import types
import typing
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from notewell.errors import Message, NotewellError
from notewell.memory import Memory
from notewell.notes.format.model import Note
from notewell.results import Reply

Json = dict[str, Any]

_SCALARS = {str, int, bool, float, types.NoneType}
_COMPUTED = ("id", "auto", "labels", "statement", "folder", "when")
_UNIONS = (types.UnionType, typing.Union)
_JSON_TYPES = {str: "string", int: "integer", bool: "boolean", dict: "object", Sequence: "array"}
_TYPE_NAMES = {
    "string": "text",
    "integer": "a whole number",
    "boolean": "true or false",
    "object": "an object",
    "array": "a list of texts",
}


def wire_name(python_name: str) -> str:
    return python_name.rstrip("_").replace("_", "-")


MEMORY_METHODS: dict[str, Callable[..., Reply]] = {
    wire_name(name): method for name, method in vars(Memory).items() if not name.startswith("_")
}


def invoke(memory: Memory, name: str, function: Callable[..., Reply], arguments: Json) -> Reply:
    check_arguments(name, _schema_of(function), arguments)
    return function(memory, **{f"{key}_" if keyword.iskeyword(key) else key: value for key, value in arguments.items()})


def check_arguments(name: str, schema: Json, arguments: Json) -> None:
    """Knows this much of JSON Schema: `required`, and the `type` and `enum` of `properties`. Arrays hold texts."""
    properties = schema["properties"]
    for key, value in arguments.items():
        if key not in properties:
            raise NotewellError(f"{name} takes {', '.join(properties) or 'no arguments'}; not {key[:40]!r}.", "params")
        expected = properties[key]
        allowed = [expected["type"]] if isinstance(expected["type"], str) else expected["type"]
        is_texts = isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
        if _JSON_TYPES.get(Sequence if is_texts else type(value)) not in allowed:
            raise NotewellError(f"{key} must be {' or '.join(_TYPE_NAMES[kind] for kind in allowed)}.", "params")
        if "enum" in expected and value not in expected["enum"]:
            raise NotewellError(f"{key} must be one of {', '.join(expected['enum'])}.", "params")
    if missing := [key for key in schema["required"] if key not in arguments]:
        raise NotewellError(f"{name} needs {missing[0]}.", "params")


def to_wire(value: object, word: Callable[[str], str] = str) -> Any:
    """It has each `Message` worded for the reader, and leaves out those of which nothing remains."""
    kind: type = type(value)
    if isinstance(value, Message):
        return word(value)
    if isinstance(value, (list, tuple)):
        return [to_wire(item, word) for item in value if not isinstance(item, Message) or word(item)]
    if isinstance(value, dict):
        return {to_wire(key, word): to_wire(item, word) for key, item in value.items()}
    if not (names := _wire_fields(kind)):
        return value
    # Most fields are scalars, and a call for each would take most of the time.
    return {name: item if type(item := getattr(value, name)) in _SCALARS else to_wire(item, word) for name in names}


def from_wire(kind: Any, value: Any) -> Any:
    """The value of this type that `to_wire` was given. Unknown and computed fields are ignored."""
    if type(value) in _SCALARS or kind is Any:
        return value
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin in _UNIONS:
        return from_wire(inner[0], value)
    if isinstance(value, list):
        return origin(from_wire(inner[0], item) for item in value)
    if origin is dict:
        return {key: from_wire(inner[1], item) for key, item in value.items()}
    return kind(**{name: from_wire(hint, value[name]) for name, hint in _field_types(kind).items() if name in value})


@cache
def _wire_fields(kind: type) -> list[str]:
    names = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    return [*(name for name in names if name != "front"), *_COMPUTED] if kind is Note else names


@cache
def _field_types(kind: type) -> dict[str, Any]:
    hints = typing.get_type_hints(kind)
    return {field.name: hints[field.name] for field in dataclasses.fields(kind) if field.init}


@cache
def _schema_of(function: Callable[..., Reply]) -> Json:
    """The schema of the parameters that follow the `Memory`."""
    hints = typing.get_type_hints(function)
    schema: Json = {"properties": {}, "required": []}
    for name, parameter in list(inspect.signature(function).parameters.items())[1:]:
        members = typing.get_args(hints[name]) if typing.get_origin(hints[name]) in _UNIONS else [hints[name]]
        kinds = [typing.get_origin(member) or member for member in members]
        schema["properties"][name.rstrip("_")] = {"type": [_JSON_TYPES[kind] for kind in kinds if kind in _JSON_TYPES]}
        if parameter.default is parameter.empty:
            schema["required"].append(name.rstrip("_"))
    return schema
