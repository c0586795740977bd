"""Git as the transport. It uses the user's own credentials, and never asks for any."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from notewell import limits
from notewell.errors import NotewellError, remedy
from notewell.notes.format.text import one_line
from notewell.notes.privacy.secrets import redact
from notewell.notes.store.files import make_folder
from notewell.notes.store.git import SYNC_TOKENS, SYNC_VARIABLES, trust_variables
from notewell.notes.store.identity import Place, repository_at, true_path
from notewell.notes.store.programs import find_program
from notewell.notes.store.repositories import name_of, remote_urls
from notewell.notes.store.shelves import BRANCHES

_LISTING_SECONDS, _SECONDS = 30, 300
_QUIET = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
# The user's settings are for their code. None of these may sign, hook into or add to a snapshot.
_SETTINGS = (
    *(f"core.hooksPath={os.devnull}", "push.gpgSign=false", "push.negotiate=false", "gc.auto=0"),
    *("maintenance.auto=false", "credential.interactive=false", "protocol.ext.allow=never", "fetch.unpackLimit=1"),
    *("http.lowSpeedLimit=1", "http.lowSpeedTime=30", "fastimport.unpackLimit=1", "core.fsync=none"),
)
_WAY_OUT = "Nothing is lost, and it is tried again. Check that `git ls-remote` reaches it with no password asked."


class Repository:
    """A bare repository of ours, from which the `url` is reached. `variable` reads the user's environment."""

    def __init__(self, path: Path, url: str, variable: Callable[[str], str | None]) -> None:
        self.path, self._url = path, url
        own = {name: value for name, value in os.environ.items() if name[:4] != "GIT_" or name in SYNC_VARIABLES}
        given = {name: value for name in (*SYNC_VARIABLES, *SYNC_TOKENS) if (value := variable(name))}
        self._environment = {**own, **trust_variables(), **given, **_QUIET, "GIT_DIR": str(path), "LC_ALL": "C"}

    def create(self, *, pushes: bool) -> None:
        """By hand, so that no template of the user's is copied into it."""
        if not (self.path / "HEAD").exists():
            for name in ("objects", "refs"):
                make_folder(self.path / name)
            # Only from a shallow repository does git leave out the files that a commit without parents shares with one
            # that the remote has. This list is empty, so the remote hears nothing of it.
            if pushes:
                (self.path / "shallow").touch()
            (self.path / "config").write_bytes(b"[core]\n\tbare = true\n\tlogAllRefUpdates = false\n")
            (self.path / "HEAD").write_bytes(b"ref: refs/heads/snapshot\n")

    def branches(self) -> dict[str, str]:
        """Ours in the remote, with their commits."""
        listed = self._run("ls-remote", "--heads", "--", self._url, seconds=_LISTING_SECONDS).decode(errors="replace")
        pairs = (line.partition("\t") for line in listed.splitlines())
        return {branch: commit for commit, _, branch in pairs if branch.startswith(BRANCHES)}

    def fetch(self, branches: Sequence[str]) -> dict[str, str]:
        """Returns the commits that they had by then."""
        wanted = "".join(f"+{branch}:{branch}\n" for branch in branches).encode()
        self._run("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--stdin", "--", self._url, given=wanted)
        listed = self._run("for-each-ref", "--format=%(refname) %(objectname)").decode().split()
        return dict(zip(listed[::2], listed[1::2], strict=True))

    def files(self, commit: str) -> dict[str, bytes]:
        rows = [row.split(None, 4) for row in self._run("ls-tree", "-r", "-l", "-z", commit).split(b"\0") if row]
        sizes = {(name, id): int(size) for _, kind, id, size, name in rows if kind == b"blob"}
        if sum(sizes.values()) > limits.IMPORT_BYTES:
            raise ValueError
        data, at, found = self._run("cat-file", "--batch", given=b"".join(id + b"\n" for _, id in sizes)), 0, {}
        for (name, _), size in sizes.items():
            at = data.index(b"\n", at) + 1
            found[name.decode()], at = data[at : at + size], at + size + 1
        return found

    def commit(self, files: Mapping[str, bytes], base: str) -> str:
        """Makes a commit without parents, of these files over those of `base`. Both are a commit and its tree."""
        parts = [
            b"commit refs/heads/snapshot\nmark :1\ncommitter Notewell <notewell@localhost> 0 +0000\ndata 9\nSnapshot\n"
        ]
        parts += [f'M 040000 {base.partition(" ")[2]} ""\n'.encode()] if base else []
        parts += (
            b"M 100644 inline %s\ndata %d\n%s\n" % (name.encode(), len(data), data) for name, data in files.items()
        )
        asked = b'\nget-mark :1\nls :1 ""\n'
        words = self._run("fast-import", "--quiet", "--force", given=b"".join(parts) + asked).decode().split()
        return f"{words[0]} {words[3]}"

    def push(self, commit: str, branches: Mapping[str, str]) -> None:
        """Sets branches to a commit, or with none deletes them, if each still has the commit that is given for it."""
        leases: Iterable[str] = (f"--force-with-lease={branch}:{known}" for branch, known in branches.items())
        options = ("--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no", *leases)
        self._run("push", *options, "--", self._url, *(f"{commit}:{branch}" for branch in branches))

    def _run(self, *arguments: str, given: bytes = b"", seconds: float = _SECONDS) -> bytes:
        if not (git := find_program("git")):
            raise NotewellError("Sync needs git, which was not found. Install it.", "remote")
        command = [git, *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
        pipe, flags = subprocess.PIPE, getattr(subprocess, "CREATE_NO_WINDOW", 0)
        # In a session of its own it has no terminal at which SSH could ask for a passphrase.
        with subprocess.Popen(
            command,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd=os.sep,
            env=self._environment,
            start_new_session=True,
            creationflags=flags,
        ) as process:
            try:
                output, errors = process.communicate(given, seconds)
            except subprocess.TimeoutExpired:
                raise NotewellError(
                    f"The sync remote did not answer in {seconds} seconds. {_WAY_OUT}", "remote"
                ) from None
            finally:
                if process.returncode is None:
                    _kill(process)
        if process.returncode:
            raise NotewellError(f"Git could not {_verb(arguments[0])}: {_cause(errors)}. {_WAY_OUT}", "remote")
        return output


def refuse_own_remote(url: str, place: Place | None) -> None:
    if not (place and place.git_dir):
        return
    path = url.removeprefix("file://")
    there = repository_at(true_path(path)) if os.path.isabs(path) else None
    names = {name_of(url), name_of(true_path(path))} if there else {name_of(url)}
    is_itself = os.path.isabs(path) and true_path(path) in (
        place.canonical,
        place.worktree,
        true_path(place.common_dir),
    )
    if is_itself or names & {*map(name_of, remote_urls(place).values())}:
        raise NotewellError(
            f"The sync remote cannot be where {place.canonical} keeps its code, as others may read that.",
            "invalid",
            remedy("Make an empty private repository, and run {}.", "config --global sync.remote URL"),
        )


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """With the SSH or the helper that it has started."""
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


def _verb(command: str) -> str:
    verbs = {"ls-remote": "reach the sync remote", "fetch": "fetch from the sync remote"}
    return {**verbs, "push": "push to the sync remote"}.get(command, "read or write a snapshot")


def _cause(errors: bytes) -> str:
    lines = (
        re.sub(r"^(fatal|error|remote): ", "", line).strip(" .!")
        for line in errors.decode(errors="replace").split("\n")
    )
    return redact(one_line("; ".join([*filter(None, lines)][:2]), 300)).replace(". ", "; ") or "it gave no reason"
