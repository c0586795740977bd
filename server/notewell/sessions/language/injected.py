"""The text that Notewell and agents put into a conversation, which is nobody's own words."""

import re

# Every request for an extraction holds this, so that an agent serving as the model is not captured in turn.
SENTINEL = "<notewell-extraction>"
TRIGGERS = """`when` lists the calls that would break a constraint, so that you are shown it before one runs. Cover \
every usual way to break it, but no call that plainly keeps it. run "program and the words that make it wrong": whole \
words in any order, also of a message or a query; * is a wildcard, also for the program. run "…" without "…", "…": \
for what must be there. edit "path glob": any change or removal, also by a command; edit existing "…" spares new \
files. write "literal text being added" in "path glob"."""
IN_A_PACKAGE = (
    "You are in {folder}, so a note is for that package alone, unless you add [in: .] for the whole repository."
)
# A session gets this with its index, and the reminder with each prompt.
PROTOCOL = """To keep something for later sessions, end your answer with a line for each:
{marker} kind: one sentence, in the user's language, that stands alone and names what it applies to \
(you said: "their exact words") [replaces: the old note] [in: folder] [when: run "…"]
Kinds: constraint, preference, decision, fact, command. Keep what the user states, decides or corrects that would \
still matter in a different task next month; and, with no quote, a trap that you only found by failing. Leave out \
what the code now shows. Add `replaces`, with its key or its words, only if a note no longer holds. If the user goes \
against AGENTS.md or the like, also offer to edit that file. Add `in` only if it is about one package of several. \
Add `when` only if a single tool call could break it."""
REMINDER = "Notewell: end with a {word} line if this message holds something lasting. Most hold none."

# Transcripts hold the reminder of release 0.2 too.
_REMINDER = re.compile(
    r"Notewell: (?:end with a .{20,120}? Most|If the user just stated .{100,220}? Most prompts) hold none\."
)
_WRAPPERS = re.compile(r"(?:<|&lt;)(notewell-memory|hook_context|system[-_]reminder|current_datetime)(?:>|&gt;)")


def without_injected(text: str) -> str:
    pieces, done, unclosed = [], 0, set()
    for opening in _WRAPPERS.finditer(text):
        if opening.start() < done or opening[1] in unclosed:
            continue
        closing = re.compile(f"(?:<|&lt;)/{opening[1]}(?:>|&gt;)").search(text, opening.end())
        if closing:
            pieces.append(text[done : opening.start()])
            done = closing.end()
        else:
            unclosed.add(opening[1])
    return _REMINDER.sub("", "".join([*pieces, text[done:]])).strip()
