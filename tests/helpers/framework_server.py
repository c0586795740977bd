"""Runs programs in a framework's environment. It imports the framework once, which is slow, and forks for each.

A line of standard input is one program, and a line of standard output its exit code.
"""

import atexit
import importlib
import json
import os
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path


def run(request, helpers):
    os.environ.update(request["environment"])
    os.chdir(request["cwd"])
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for number, path in ((1, request["stdout"]), (2, request["stderr"])):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), number)
    signal.alarm(200)
    try:
        exec(request["code"], {"__name__": "__main__", **(vars(helpers) if request["with_helpers"] else {})})
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        atexit._run_exitfuncs()
        sys.stdout.flush()
    return 0


if __name__ == "__main__":
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    helpers = importlib.import_module(sys.argv[1])
    learnt = Path(sys.argv[2])
    for line in sys.stdin:
        # What the last program imported on first use, the next need not wait for.
        for name in learnt.read_text().split() if learnt.exists() else ():
            with suppress(ImportError):
                importlib.import_module(name)
        if not (child := os.fork()):
            status = run(json.loads(line), helpers)
            learnt.write_text(" ".join(sys.modules))
            os._exit(status)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), file=replies)
