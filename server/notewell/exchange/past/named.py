"""What is at a path that the user names, if there are sessions: those, notes beside them, and other files."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from notewell.agents import opencode_sessions
from notewell.agents.agent import Agent
from notewell.agents.transcript_files import EMPTY, ENDINGS, UNKNOWN, head_of, unreadable
from notewell.agents.transcripts import Transcript
from notewell.errors import NotewellError
from notewell.exchange.files.batch import MARKDOWN, ImportBatch
from notewell.exchange.past import sources, specstory
from notewell.notes.project.opening import Project


class Named:
    def __init__(self, project: Project, path: Path) -> None:
        self._path, self._agents = path, sources.agents_of(project)
        self._closed: list[OSError] = []
        self._is_exports = path.is_dir() and ".specstory" in path.parts[-2:]
        self._found = {file: self._sessions_in(file) for file in self._files()}
        self.transcripts = [each for found in self._found.values() for each in found]

    @property
    def has_sessions(self) -> bool:
        return bool(self.transcripts) or self._is_exports or (self._path.suffix == ".db" and self._path.is_file())

    def notes(self, taken: Sequence[Transcript], batch: ImportBatch) -> list[Path]:
        """The paths to read as notes, now that it is known which sessions are taken. All other files are named."""
        for error in self._closed:
            batch.skip(error.filename, None, unreadable(error))
        # Claude Code keeps a project's memory beside its sessions.
        memories = {each.path.with_name("memory") for each in self.transcripts}
        ours = {each.path.with_name("memory") for each in taken}
        theirs = {each.path.with_name("memory") for each in self.transcripts if not each.left_out} - ours
        # Agents keep a session's plans and long outputs in a folder of its own.
        kept = {_folder_of(each.path) for each in self.transcripts}
        rest = [file for file, found in self._found.items() if not found]
        homes = {file: next((up for up in file.parents if up in memories or up in kept), None) for file in rest}
        notes = [file for file in rest if not homes[file] and _is_note(file) and not self._is_exports]
        if notes and len(notes) == sum(map(_is_note, self._found)):
            return [self._path]
        for file in sorted({file for file in rest if not homes[file]} - {*notes}):
            batch.pass_over(file, None, _why_not(file))
        for folder, count in Counter(filter(None, homes.values())).items():
            if folder in theirs:
                batch.skip(folder, None, "It is the memory of another project. Import it there.")
            elif folder in memories:
                notes.append(folder)
            else:
                files = "One file in it is" if count == 1 else f"{count} files in it are"
                batch.pass_over(folder, None, f"{files} no part of the conversation.")
        return notes

    def holds_sessions(self, file: str) -> bool:
        return bool(self._found.get(Path(file)))

    def _files(self) -> list[Path]:
        """Among notes, hidden folders hold settings and trash. Elsewhere they may be an agent's own."""
        if not self._path.is_dir():
            return [self._path]
        files = []
        for parent, folders, names in os.walk(self._path, onerror=self._closed.append):
            folders[:] = [name for name in folders if name not in (".git", "node_modules")]
            links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
            files += [Path(parent, name) for name in [*names, *links] if not name.startswith(".")]
        shown = [file for file in files if not any(part[0] == "." for part in file.relative_to(self._path).parts)]
        return sorted(shown if any(map(_is_note, shown)) else files)

    def _sessions_in(self, file: Path) -> list[Transcript]:
        if export := specstory.export_at(file):
            return [export]
        is_agents = file.name.startswith(("kilo", "opencode"))
        if file.suffix == ".db" and file.is_file() and (is_agents or file == self._path):
            try:
                return [*opencode_sessions.sessions_in(file, "opencode" if "opencode" in file.name else "kilo")]
            except OSError as error:
                if file == self._path:
                    raise NotewellError(f"{file}: {unreadable(error)}", "invalid") from None
        agent = _writer_of(file, self._agents) if file.name.endswith(ENDINGS) else None
        return [agent.transcript(file)] if agent else []


def _writer_of(file: Path, agents: Sequence[Agent]) -> Agent | None:
    return next((agent for row in head_of(file) for agent in agents if agent.has_written(row)), None)


def _folder_of(transcript: Path) -> Path:
    return transcript.parent if transcript.name == "events.jsonl" else transcript.with_suffix("")


def _is_note(file: Path) -> bool:
    return file.suffix.lower() in MARKDOWN and not file.is_symlink()


def _why_not(file: Path) -> str:
    try:
        if file.is_symlink():
            return sources.LINK
        if not file.is_file():
            return "It is not a regular file."
        with file.open("rb") as opened:
            return UNKNOWN if opened.read(1) else EMPTY
    except OSError as error:
        return unreadable(error)
