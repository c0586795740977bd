"""Finding, freezing and killing the processes of a test, on any system."""

import ctypes
import os
import signal
import subprocess
import sys
from contextlib import suppress

WINDOWS = sys.platform == "win32"
if WINDOWS:
    import pywintypes
    import win32api
    import win32con
    import win32event
    import win32process


def daemons(under):
    """The ids of the daemons whose home is in this test's folder."""
    mark = f"-m notewell.daemon {under}{os.sep}"
    return [pid for pid, line in _command_lines() if mark in line + os.sep]


def kill(pid):
    """The process gets no chance to tidy up."""
    os.kill(pid, signal.SIGTERM if WINDOWS else signal.SIGKILL)


def freeze(pid):
    if WINDOWS:
        process = win32api.OpenProcess(win32con.PROCESS_ALL_ACCESS, False, pid)
        assert ctypes.windll.ntdll.NtSuspendProcess(int(process)) == 0
    else:
        os.kill(pid, signal.SIGSTOP)


def _command_lines():
    if WINDOWS:
        for pid in win32process.EnumProcesses():
            with suppress(pywintypes.error):
                yield pid, _windows_command_line(pid).replace('"', "")
    elif sys.platform == "linux":
        for pid in filter(str.isdecimal, os.listdir("/proc")):
            with suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as file:
                yield int(pid), os.fsdecode(file.read()).replace("\0", " ").strip()
    else:
        listing = subprocess.run(["ps", "-eww", "-o", "pid=,args="], capture_output=True, errors="replace").stdout
        yield from ((int(line.split()[0]), line) for line in listing.splitlines())


def _windows_command_line(pid):
    """Wine has no call for this, so it is read from the process's memory. The offsets are those of 64-bit Windows."""
    rights = win32con.PROCESS_QUERY_INFORMATION | win32con.PROCESS_VM_READ | win32con.SYNCHRONIZE
    process = win32api.OpenProcess(rights, False, pid)
    if win32event.WaitForSingleObject(process, 0) != win32event.WAIT_TIMEOUT:
        return ""

    def number_at(address, size=8):
        return int.from_bytes(win32process.ReadProcessMemory(process, address, size), "little")

    basics = (ctypes.c_uint64 * 6)()
    ctypes.windll.ntdll.NtQueryInformationProcess(int(process), 0, basics, ctypes.sizeof(basics), None)
    parameters = number_at(basics[1] + 0x20)
    length, text = number_at(parameters + 0x70, 2), number_at(parameters + 0x78)
    return win32process.ReadProcessMemory(process, text, length).decode("utf-16-le", "replace")
