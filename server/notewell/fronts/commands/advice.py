"""A message's remedy is a terminal command. Here it is put into what a user of a chat or an editor can do."""

from notewell.errors import parts_in

_IN_PALETTE = {
    "on": "Switch Project Memory On",
    "rebuild": "Rebuild",
    "import": "Import Past Sessions and Rules",
    "doctor": "Show Log",
    "review": "Open Inbox",
    "edit": "Inspect",
    "link": "Link Other Memory",
    "auto": "Toggle Auto-save",
    "config scopes.team": "Use Team Notes",
}


def worded(message: str, program: str = "", *, is_in_editor: bool = False) -> str:
    """`program` starts a command in this chat, if it is one. An editor's user gets no remedy that needs a terminal."""
    sentences = []
    for words, command in parts_in(message):
        if not command:
            sentences.append(words)
        elif spelt := _spelt(command, program, is_in_editor):
            sentences.append(words.replace("{}", spelt, 1))
        elif sentences and words.endswith("."):
            sentences[-1] = sentences[-1].removesuffix(".") + "."
    return " ".join(sentences)


def _spelt(command: str, program: str, is_in_editor: bool) -> str | None:
    from notewell.fronts.commands.table import COMMANDS

    name, *rest = command.split()
    if program and name in COMMANDS and COMMANDS[name].in_chat and "--json" not in rest:
        return f"`{program} {command}`"
    if not is_in_editor:
        return f"`notewell {command}`"
    title = _IN_PALETTE.get(" ".join([name, *rest[:1]])) or _IN_PALETTE.get(name)
    return title and f"“Notewell: {title}”"
