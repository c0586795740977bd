"""Finding the embedding model's files, and fetching them. Run as a module, it is the download."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from notewell import net
from notewell.errors import Message, remedy
from notewell.notes.store.files import make_folder, write_text
from notewell.notes.store.hub_cache import CACHE_VARIABLES, hub_folders
from notewell.notes.store.locks import file_lock, is_held
from notewell.notes.store.programs import start_detached

_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
# By the class of the client's error, the more particular first.
_CAUSES = {
    "OfflineModeIsEnabled": "HF_HUB_OFFLINE is set",
    "GatedRepoError": "it needs a login; download it yourself, and name its folder in search.model",
    "RepositoryNotFoundError": "there is no public model of that name",
    "RemoteEntryNotFoundError": "it has no tokenizer.json",
    "FileMetadataError": "the server does not answer as the hub does; check HF_ENDPOINT and the proxy",
    "ProxyError": "the proxy refused the connection",
    "TransportError": "no connection",
}
# How the Hugging Face client reaches its server.
_HUB_VARIABLES = (
    *("HF_ENDPOINT", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_XET", "HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"),
)
# The daemon asks its clients for these.
VARIABLES = (*CACHE_VARIABLES, *_HUB_VARIABLES, *net.PROXY_VARIABLES)


class ModelFiles:
    """`name` is a repository on Hugging Face, or the absolute path of a folder."""

    def __init__(self, name: str, home: Path, variable: Callable[[str], str | None], user_home: str) -> None:
        self.name = name
        self.is_local = name.startswith("~") or os.path.isabs(name)
        self._home, self._variable = home, variable
        self._hub_home, self._cache = map(Path, hub_folders(variable, user_home))
        self._folder = Path(user_home + name[1:] if name.startswith("~") else name)
        if not self.is_local:
            self._folder = self._cache / f"models--{name.replace('/', '--')}"
        self._process: subprocess.Popen[bytes] | None = None

    def find(self) -> tuple[Path, Path] | None:
        """The weights and the tokenizer. It reads the cache itself, as the client is slow to import."""
        folder = self._folder
        if not self.is_local:
            try:
                folder = folder / "snapshots" / (folder / "refs" / "main").read_text().strip()
            except OSError:
                return None
        weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)
        return (weights, folder / "tokenizer.json") if weights and (folder / "tokenizer.json").is_file() else None

    def fetch(self) -> None:
        """Starts the download in a process of its own, which outlives the caller and is given no note."""
        if self.is_local or self.find() or self.is_fetching():
            return
        kept = {name: value for name, value in os.environ.items() if name.upper().startswith(("SYSTEM", "LD_", "PATH"))}
        given = {name: value for name in ("HOME", "USERPROFILE", *_HUB_VARIABLES) if (value := self._variable(name))}
        ours = {"HF_HOME": str(self._hub_home), "HF_HUB_CACHE": str(self._cache), "HF_HUB_DISABLE_TELEMETRY": "1"}
        environment = kept | given | net.proxy_environment(self._variable) | ours
        _failure_file(self._home).unlink(missing_ok=True)
        self._process = start_detached([sys.executable, "-P", "-m", __name__, self.name, str(self._home)], environment)

    def is_fetching(self) -> bool:
        return bool(self._process and self._process.poll() is None) or is_held(_lock_file(self._home))

    def absence(self) -> str:
        """Why the files are not there, with the next step."""
        if self.is_local:
            return f"{self._folder} has no model.onnx and tokenizer.json. Correct search.model"
        if self.is_fetching():
            size = 0
            with suppress(OSError):
                size = sum(path.stat().st_size for path in self._folder.glob("blobs/*"))
            return f"downloading {self.name} from Hugging Face, {size // 1_000_000} MB so far"
        with suppress(OSError):
            cause = _failure_file(self._home).read_text()
            return Message(f"{self.name} could not be downloaded ({cause}).", remedy("{} tries again", "rebuild"))
        return Message(f"{self.name} is not downloaded.", remedy("{} fetches it", "rebuild"))


def _lock_file(home: Path) -> Path:
    return home / "locks" / "download.lock"


def _failure_file(home: Path) -> Path:
    return home / "daemon" / "download-failure"


def _download(name: str, home: Path) -> None:
    with file_lock(_lock_file(home), 600):
        try:
            from huggingface_hub import hf_hub_download
            from huggingface_hub.errors import RemoteEntryNotFoundError

            hf_hub_download(name, "tokenizer.json", token=False)
            for weights in _WEIGHTS:
                with suppress(RemoteEntryNotFoundError):
                    hf_hub_download(name, weights, token=False)
                    return
            cause = "it has no ONNX weights"
        except Exception as error:
            cause = _cause(error)
        make_folder(home / "daemon")
        write_text(_failure_file(home), cause, durable=False)


def _cause(error: BaseException) -> str:
    # The client is not imported here, as that may be what failed.
    kinds = {kind.__name__ for kind in type(error).__mro__}
    if "LocalEntryNotFoundError" in kinds and error.__cause__:
        # It stands for whatever went wrong on the way, and says only that the cache did not help.
        return _cause(error.__cause__)
    for kind, cause in _CAUSES.items():
        if kind in kinds:
            return cause
    if status := getattr(getattr(error, "response", None), "status_code", None):
        return f"the hub answered with status {status}"
    return error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__


if __name__ == "__main__":
    _download(sys.argv[1], Path(sys.argv[2]))
