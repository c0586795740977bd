"""How the extension installs its packages: real pip, against a folder or an index on loopback."""

import json
import shutil
import subprocess
import sys
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support import ROOT, need

FOREIGN = "cp27-cp27m-win32"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with the extension's module as JavaScript, and an environment that has only pip."""
    folder = tmp_path_factory.mktemp("pip")
    esbuild = need(ROOT / "extension/node_modules/.bin/esbuild", "build-vsix")
    options = ["--bundle", "--platform=node", f"--outdir={folder}"]
    subprocess.run([esbuild, ROOT / "extension/src/pip.ts", *options], check=True)
    subprocess.run([sys._base_executable, "-m", "venv", folder / "venv"], check=True)
    return folder


@pytest.fixture
def install(built, tmp_path, monkeypatch):
    """Installs a wheel that needs `part`, locked at 2.0. Gives the release that it got, or None after a failure."""
    monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
    venv = shutil.copytree(built / "venv", tmp_path / "venv", symlinks=True)
    lock = tmp_path / "requirements.lock"
    lock.write_text("part==0.5 ; python_version < '3'\npart==2.0 ; python_version >= '3'\nunused==1.0\n")
    app = wheel(tmp_path, "app", "1.0", needs="Requires-Dist: part\n")

    def install(*source):
        arguments = json.dumps([str(venv / "bin/python"), str(app), str(lock), list(map(str, source))])
        script = f"require({json.dumps(str(built / 'pip.js'))}).installLocked(...{arguments})"
        done = subprocess.run(["node", "-e", script], capture_output=True, text=True)
        found = [path.stem.removeprefix("part-") for path in venv.glob("lib/*/site-packages/part-*.dist-info")]
        assert bool(found) == (done.returncode == 0), done.stderr
        return found[0] if found else None

    return install


@pytest.fixture
def index(tmp_path):
    """It serves the test's folder, and drops the connection once for each path in `faults`."""

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.path in server.faults:
                server.faults.remove(self.path)
            else:
                super().do_GET()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.faults = []
        server.options = ["--retries", "0", "--index-url", f"http://127.0.0.1:{server.server_port}"]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def wheel(folder, name, version, tag="py3-none-any", needs=""):
    folder.mkdir(exist_ok=True)
    path, about = folder / f"{name}-{version}-{tag}.whl", f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}")
        archive.writestr(f"{about}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
        archive.writestr(f"{about}/RECORD", "")
    return path


def test_the_locked_release_is_taken_though_there_is_a_newer_one(install, index, tmp_path):
    for version in ("2.0", "3.0"):
        wheel(tmp_path / "part", "part", version)
    assert install(*index.options) == "2.0"


@pytest.mark.parametrize("source", ["index", "folder"])
def test_another_release_is_taken_if_the_locked_one_has_no_build_here(install, index, tmp_path, source):
    wheel(tmp_path / "part", "part", "1.0")
    wheel(tmp_path / "part", "part", "2.0", FOREIGN)
    options = index.options if source == "index" else ["--no-index", "--find-links", tmp_path / "part"]
    assert install(*options) == "1.0"


@pytest.mark.parametrize("faults", [["/part/"], ["/part/", "/part/"], ["/part/part-2.0-py3-none-any.whl"]])
def test_a_network_failure_that_passes_installs_no_unlocked_release(install, index, tmp_path, faults):
    for version in ("2.0", "3.0"):
        wheel(tmp_path / "part", "part", version)
    index.faults += faults
    assert install(*index.options) is None
