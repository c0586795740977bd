"""Plain lines as Markdown that shows them as they are, but for `code`, and wraps. Hooks import this."""

import re

# Markup, and what a renderer makes a link or a formula of. An underscore within a word is neither.
_SPECIAL = r"[\\`*\[\]<>#|~$&@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=[wW]{3})\.|^[-+=]|(?<=\d)[.)](?= |$)"
# Nothing is markup within a code span. One that touches another backtick would end elsewhere.
_MARKUP = re.compile(rf"(?P<code>(?<!`)`[^`]+`(?!`))|{_SPECIAL}")


def as_markdown(text: str) -> str:
    """An indented line is an item of a list."""
    blocks: list[str] = []
    for line in filter(str.strip, text.splitlines()):
        shown = _MARKUP.sub(lambda found: found["code"] or f"\\{found[0]}", line.strip())
        if line.startswith("    ") and blocks and blocks[-1].startswith("\n- "):
            blocks.append(f"  \n  {shown}")
        elif line.startswith(" "):
            blocks.append(f"\n- {shown}")
        else:
            blocks.append(f"\n\n{shown}\n")
    return re.sub("\n{3,}", "\n\n", "".join(blocks)).strip()
