"""The tool calls in the JavaScript that Codex's models write. Nothing is run, so only literal values are known."""

import re

_TOKEN = re.compile(
    r"""(?s)//[^\n]*|/\*.*?\*/|("(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|(?:String\.raw)?`(?:[^`\\]|\\.)*+`|[\w$]+|\S)"""
)
_ESCAPE = re.compile(r"(?s)\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "\n": ""}
# As many tokens as any look ahead needs.
_END = [";"] * 8


def calls_in(script: str) -> list[tuple[str, object]]:
    """Each tool's name and input. A call in a loop over a literal list comes once for each item."""
    tokens, calls = [*filter(None, _TOKEN.findall(script)), *_END], list[tuple[str, object]]()
    names: dict[str, object] = {}
    loops: dict[str, list[object]] = {}
    for at, token in enumerate(tokens[: -len(_END)]):
        if token in ("const", "let", "var") and tokens[at + 2] == "=":
            names[tokens[at + 1]] = _value(tokens, at + 3, names)[0]
            loops.pop(tokens[at + 1], None)
        elif isinstance(items := names.get(token), list) and (name := _loop_variable(tokens, at)):
            loops[name] = items
        elif token == "tools" and tokens[at + 1] == "." and tokens[at + 3] == "(":
            given, end = _value(tokens, at + 4, names)
            name = next((each for each in tokens[at + 4 : end] if each in loops), "")
            inputs = [_value(tokens, at + 4, {**names, name: item})[0] for item in loops[name]] if name else [given]
            calls += [(tokens[at + 2], each) for each in inputs]
    return calls


def _loop_variable(tokens: list[str], at: int) -> str:
    """In `for (const x of list)` and `list.map(x => …)`, where the list is at that place."""
    if tokens[at - 1] == "of":
        return tokens[at - 2]
    if tokens[at + 1 : at + 4] != [".", "map", "("]:
        return ""
    return next((each for each in tokens[at + 4 : at + 7] if each not in ("async", "(")), "")


def _value(tokens: list[str], at: int, names: dict[str, object]) -> tuple[object, int]:
    """The value that starts there, or None if it is computed; and where it ends."""
    value: object
    if tokens[at] in ("{", "["):
        value, at = _collection(tokens, at, names)
    else:
        value, at = _text(tokens[at]) if tokens[at][-1] in "\"'`" else names.get(tokens[at]), at + 1
    while tokens[at] == "." and isinstance(value, dict):
        value, at = value.get(tokens[at + 1]), at + 2
    return None if tokens[at] in ("+", ".", "(", "[", "?", "|", "&") else value, at


def _collection(tokens: list[str], at: int, names: dict[str, object]) -> tuple[object, int]:
    is_object, at, members = tokens[at] == "{", at + 1, list[tuple[str, object]]()
    while tokens[at] not in ("}", "]", ")", ";"):
        key, start = tokens[at].strip("\"'"), at + 2 if is_object and tokens[at + 1] == ":" else at
        members.append((key, _value(tokens, start, names)[0]))
        depth = 0
        while at < len(tokens) - len(_END) and (depth or tokens[at] not in (",", "}", "]", ")", ";")):
            depth += (tokens[at] in ("{", "[", "(")) - (tokens[at] in ("}", "]", ")"))
            at += 1
        at += tokens[at] == ","
    return dict(members) if is_object else [value for _, value in members], at + 1


def _text(token: str) -> str | None:
    if token.endswith("`") and re.search(r"(?<!\\)\$\{", token):
        return None
    if token.startswith("String.raw"):
        return token.removeprefix("String.raw")[1:-1]
    text = _ESCAPE.sub(lambda each: chr(int(each[1][1:], 16)) if each[1][1:] else _ESCAPED.get(each[1], each[1]), token)
    # An emoji may be written as two halves.
    return text[1:-1].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
