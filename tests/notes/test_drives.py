"""What a save asks of macOS. Only the calls and their order are checked: no test cuts a Mac's power."""

import errno
import os
import stat
from types import SimpleNamespace

import pytest

from notewell.notes.store import drives
from notewell.notes.store.files import write_files
from support import refused, texts

fcntl = pytest.importorskip("fcntl")
F_FULLFSYNC = 51


@pytest.fixture
def mac(monkeypatch):
    """It lists the `calls`, and answers F_FULLFSYNC with its `error`."""
    mac = SimpleNamespace(platform="darwin", calls=[], error=None)
    real_fsync, real_replace = os.fsync, os.replace

    def fsync(descriptor):
        mac.calls.append("sync folder" if stat.S_ISDIR(os.fstat(descriptor).st_mode) else "sync file")
        real_fsync(descriptor)

    def replace(source, target):
        mac.calls.append("rename")
        real_replace(source, target)

    def control(descriptor, command):
        assert command == F_FULLFSYNC
        mac.calls.append("empty cache")
        if mac.error:
            raise OSError(mac.error, os.strerror(mac.error))

    monkeypatch.setattr(drives, "sys", mac)
    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr(os, "replace", replace)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    return mac


@pytest.mark.parametrize("refusal", [None, errno.ENOTSUP, errno.EINVAL, errno.ENOTTY])
def test_a_save_reaches_the_disk_step_by_step(memory, mac, refusal):
    memory.remember("First")
    mac.calls, mac.error = [], refusal
    assert not memory.remember("Second").warnings
    content, name = ["sync file", "empty cache"], ["rename", "sync folder", "empty cache"]
    journal, derived = ["sync file", "empty cache"], ["rename"]
    assert mac.calls == [*content, *name, *journal, *derived]


def test_many_files_on_one_drive_share_the_wait(tmp_path, mac):
    write_files((tmp_path / folder / f"{number}.md", b"Text") for folder in ("user", ".") for number in range(5))
    assert mac.calls == [*["sync file"] * 10, "empty cache", *["rename"] * 10, *["sync folder"] * 2, "empty cache"]


def test_a_drive_that_fails_leaves_the_old_file(memory, folder, mac):
    memory.remember("First")
    mac.error = errno.EIO
    with refused("disk", "Input/output error"):
        memory.remember("Second")
    assert texts(memory.show()) == ["First"]
    assert not list(folder.glob("*.tmp"))


def test_other_systems_need_fsync_alone(tmp_path, mac):
    mac.platform = "linux"
    write_files([(tmp_path / "a.md", b"Text")])
    assert mac.calls == ["sync file", "rename", "sync folder"]
