"""The real ADK and OpenHands SDK, each in its own environment, running this checkout's source."""

import json
import os
import re
import subprocess
import textwrap
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from support import CACHE, ROOT, need

QUIET = {
    "DO_NOT_TRACK": "1",
    "OTEL_SDK_DISABLED": "true",
    "ANONYMIZED_TELEMETRY": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "HF_HUB_OFFLINE": "1",
    "OPENHANDS_SUPPRESS_BANNER": "1",
    "LOG_AUTO_CONFIG": "false",
}
SEED = "memories:\n  - Commit messages name the ticket.\n  - Parcels go out on Tuesdays.\n"


class Ran(NamedTuple):
    output: str
    log: str


@contextmanager
def framework(name, folder):
    """Yields a function that runs a program, which can use all that `NAME_helpers` has."""
    need(CACHE / "frameworks" / "stamp", "install-frameworks")
    python = CACHE / "frameworks" / name / "bin/python"
    command = [python, ROOT / "tests/helpers/framework_server.py", f"{name}_helpers", folder / "modules"]
    environment = {"HOME": str(folder), "PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT / "server"), **QUIET}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, cwd=folder, **pipes) as server:

        def run(code, *, with_helpers=True):
            files = {name: str(folder / name) for name in ("stdout", "stderr")}
            request = {"code": textwrap.dedent(code), "with_helpers": with_helpers, "cwd": os.getcwd(), **files}
            print(json.dumps({**request, "environment": dict(os.environ)}), file=server.stdin, flush=True)
            status = server.stdout.readline()
            assert status, f"{name} could not be imported"
            ran = Ran(*(Path(path).read_text() for path in files.values()))
            assert int(status) == 0, ran.log
            return ran

        yield run


def example(heading):
    """The Python example under a heading of the manual."""
    section = (ROOT / "docs/python.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    (code,) = re.findall(r"(?ms)^```python\n(.*?)^```", section)
    return code
