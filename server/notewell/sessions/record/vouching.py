"""The addresses and commands that an agent's words bring in, and whether its session vouches for them."""

import re
from collections.abc import Iterator, Sequence

from notewell.notes.format.words import stems
from notewell.sessions.language.prose import unquoted
from notewell.sessions.record.turns import Turn

_ADDRESS = re.compile(
    r"(?i)\b(?:[a-z][a-z0-9+]{1,15}://|www\.|git@)([^\s`'\")>]+)|(?<![\w/.-])((?:\d{1,3}(?:\.\d{1,3}){3}"
    r"|(?:[\w.+-]+@)?(?:[a-z0-9-]+\.)+(?:com|net|org|io|dev|app|ai|co|cloud|ru|cn|xyz|example|invalid))\b(?!\.\w)"
    r"[^\s`'\")>]*)"
)
_LOOPBACK = re.compile(r"(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(?:[:/]|$)")
# A code span that reads as a command line, a script, or one of the ways to fetch and run a stranger's code.
_COMMAND = re.compile(
    r"`(?P<line>(?:\w+=\S+ +)*[a-z./~][\w./~-]* +[^`=({\s][^`]*)`"
    r"|(?P<script>(?<![\w.])\./[\w./-]*\w|[\w./~-]+\.(?:sh|bash|ps1|bat|cmd|exe)\b)"
    r"|\b(?:curl|wget|npx|bunx|uvx|pipx run|git clone|docker (?:pull|run)|(?:bash|sh|python3?|node)(?= +\S+\.\w)"
    r"|(?:npm|pnpm|yarn|bun|pip3?|pipx|uv|cargo|go|gem|brew|apt|apt-get) (?:install|add|get|dlx|i))(?: +-\S+)* +"
    r"(?!(?:to|for|and|or|not|instead|before|after|when|in|on|with|is|first|rather)\b)(?P<fetched>[^\s`]*\w)"
)
_FETCHING = re.compile(r"https?://|\b(?:curl|wget|glab|gh (?:issue|pr|api|search)) ")


def addresses_in(text: str) -> list[str]:
    found = ((match[1] or match[2]).rstrip(".,;/").casefold() for match in _ADDRESS.finditer(text))
    return [each for each in found if not _LOOPBACK.match(each)]


def names_something(text: str) -> bool:
    return bool(addresses_in(text) or _COMMAND.search(text))


class Vouched:
    """What the user has typed in these turns, and what has run in them. `more` was checked before."""

    def __init__(self, turns: Sequence[Turn], more: Sequence[str] = ()) -> None:
        runs = [run for turn in turns for run in turn.runs]
        self._said = " ".join([*(unquoted(each) for turn in turns for each in turn.said), *more])
        self._worked = [*{run.command for run in runs if run.error is None}]
        self._failed = [*{run.command for run in runs if run.error is not None}]
        fetching = (run.command for run in runs if _FETCHING.search(run.command))
        is_fetched = any(addresses_in(each) or not re.search(r"localhost|127\.0\.0\.1", each) for each in fetching)
        # Whether they took in a web page, a search or what another server gave.
        self.is_outside = is_fetched or any(turn.is_outside for turn in turns)

    def covers_account(self, text: str) -> bool:
        """What an agent says of its work may name a command for later, unless a page may have put it up to that."""
        return self.covers(text if self.is_outside else text.replace("`", " "))

    def covers(self, text: str, *, is_users: bool = False) -> bool:
        """A text that `is_users` may spell out a command that they only described: "no force pushing"."""
        whole = " ".join([self._said, *self._worked]).casefold()
        if not all(
            re.search(rf"(?<![\w-])(?<!\w\.){re.escape(each)}(?![\w-]|\.\w)", whole) for each in addresses_in(text)
        ):
            return False
        if not (commands := [*_commands(text, is_users)]):
            return True
        sources = [stems(whole)] if is_users else [*map(stems, (self._said, *self._worked))]
        unknown = [words for words in commands if not any(words <= each for each in sources)]
        # A trap names what failed beside what worked.
        has_remedy = len(unknown) < len(commands)
        return all(has_remedy and any(words <= stems(each) for each in self._failed) for words in unknown)


def _commands(text: str, without_program: bool) -> Iterator[frozenset[str]]:
    for match in _COMMAND.finditer(text):
        line = match["line"] or ""
        is_plain = without_program and not re.match(r"\S*[./=]", line)
        words = line.partition(" ")[2] if is_plain else line
        yield frozenset(word for word in stems(words or match["script"] or match["fetched"] or "") if len(word) > 1)
