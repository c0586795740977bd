"""Starts `notewell` as a fork of a process that has done its imports, which are most of what a cold command costs.

Each run is a process of its own, with its own streams, folder and variables. Run as a program, this is the parent.
"""

import atexit
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from functools import cache

_SLOW_TO_IMPORT = ("numpy", "onnxruntime", "pygls", "mcp", "integrations", "daemon", "lsp", "encoder", "vectors")
_turn = threading.Lock()


def run(arguments, given, cwd):
    """Returns the exit code, the output and the errors. Of calls from several threads, one runs at a time."""
    with _turn, tempfile.TemporaryFile() as into, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        into.write(given)
        into.seek(0)
        request = json.dumps([arguments, os.path.abspath(cwd), dict(os.environ)]).encode()
        socket.send_fds(_parent(), [request], [each.fileno() for each in (into, out, errors)])
        code = int(_parent().recv(16))
        return code, *(os.pread(each.fileno(), os.fstat(each.fileno()).st_size, 0) for each in (out, errors))


@cache
def _parent():
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    command = [sys.executable, "-P", __file__, str(theirs.fileno())]
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    process = subprocess.Popen(command, pass_fds=[theirs.fileno()], cwd="/", **quiet)
    theirs.close()
    atexit.register(lambda: (ours.close(), process.wait()))
    return ours


def _serve(connection):
    """Returns in each child."""
    while (message := socket.recv_fds(connection, 1 << 20, 3))[0]:
        if not (child := os.fork()):
            connection.close()
            for stream, descriptor in enumerate(message[1]):
                os.dup2(descriptor, stream)
            return json.loads(message[0])
        for descriptor in message[1]:
            os.close(descriptor)
        connection.send(str(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])).encode())
    os._exit(0)


def _main():
    import gc
    from importlib import import_module
    from pathlib import Path

    import notewell.__main__
    from notewell.notes.privacy import secrets, unasked

    package = Path(notewell.__file__).parent
    for path in package.rglob("[a-z]*.py"):
        parts = path.relative_to(package.parent).with_suffix("").parts
        if not any(slow in part for part in parts for slow in _SLOW_TO_IMPORT):
            import_module(".".join(parts))
    secrets.redact(text := "The password of the kiosk is Xk29fLq7Zr, and we use pnpm.")
    unasked.find_unasked(text, (), is_typed=True)
    gc.freeze()
    arguments, cwd, variables = _serve(socket.socket(fileno=int(sys.argv[1])))
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(variables)
    time.tzset()
    sys.argv = ["notewell", *arguments]
    notewell.__main__.main()


if __name__ == "__main__":
    _main()
