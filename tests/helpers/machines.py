"""Several homes, each with a clone of one repository, and the bare repository through which they sync."""

import json
import subprocess
from pathlib import Path

from notewell import Memory
from support import BASE_CONFIG, everything_in, git, make_repo


class Machine:
    def __init__(self, repo, home):
        self.repo, self.home, self.memory = repo, home, Memory(repo, home=home)

    def __getattr__(self, name):
        return getattr(self.memory, name)

    @property
    def folder(self):
        return Path(self.status().folder)

    def session(self, name):
        return Memory(self.repo, home=self.home, session=name)

    def notes(self):
        """Retired ones and the inbox too."""
        self.export(path := self.home.with_suffix(".jsonl"), force=True)
        rows = map(json.loads, path.read_text().splitlines())
        return sorted((row["key"], row["text"], row["kind"], "pending" in row) for row in rows if "key" in row)


class World:
    def __init__(self, top):
        self.top, self.code, self.remote = top, top / "host" / "shop.git", top / "host" / "memory.git"
        git(top, "clone", "-q", "--bare", make_repo(top / "first", {"README.md": "A shop.\n"}), self.code)
        git(top, "init", "-q", "--bare", self.remote)

    def machine(self, name, *, on=True, url=None, cloning=()):
        repo, home = self.top / name / "shop", self.top / name / "home"
        git(self.top, "clone", "-q", *cloning, self.code.as_uri(), repo)
        home.mkdir(mode=0o700)
        (home / "config.toml").write_text(BASE_CONFIG)
        machine = Machine(repo, home)
        machine.config("sync.remote", url or str(self.remote), global_=True)
        if on:
            machine.on()
        return machine

    def branches(self):
        return git(self.remote, "for-each-ref", "--format=%(refname)").split()

    def reachable(self):
        """The bytes of all that a clone of the remote would get."""
        return objects_in(self.remote, git(self.remote, "rev-list", "--objects", "--no-object-names", "--all"))


def objects_in(repository, ids=None):
    """Git compresses them, so a search of its files would find nothing."""
    command = ["git", "--git-dir", repository, "cat-file", "--batch", *(["--batch-all-objects"] if ids is None else [])]
    return subprocess.run(command, input=(ids or "").encode(), capture_output=True, check=True).stdout


def all_in(home):
    repositories = (path.parent for path in home.rglob("*.git/HEAD"))
    return b"\n".join([everything_in(home), *map(objects_in, repositories)])


def settle(*machines):
    for machine in [*machines, *machines, *machines]:
        machine.sync()
