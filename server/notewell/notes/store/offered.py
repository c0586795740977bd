"""What `on` has found to take in, until the user answers."""

from contextlib import suppress
from pathlib import Path

from notewell.errors import NotewellError
from notewell.notes.store.files import delete, make_folder, write_json
from notewell.notes.store.home import read_object


def read(internal: Path) -> dict[str, str]:
    """The label of each kind."""
    with suppress(NotewellError):
        return {kind: str(label) for kind, label in read_object(str(internal / "offer.json"), "").items()}
    return {}


def write(internal: Path, labels: dict[str, str]) -> None:
    if labels:
        make_folder(internal)
        write_json(internal / "offer.json", labels, durable=False)
    else:
        delete(internal / "offer.json")


def withdraw(internal: Path, *kinds: str) -> None:
    write(internal, {kind: label for kind, label in read(internal).items() if kind not in kinds})
