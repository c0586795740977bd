"""The values of which a person has said that they are no secrets. They are kept as hashes, in case one was."""

from __future__ import annotations

from notewell.notes.format.model import fingerprint


class Allowed:
    def __init__(self, record: object) -> None:
        self.hashes = {str(each) for each in record} if isinstance(record, list) else set()

    def __contains__(self, value: object) -> bool:
        return bool(self.hashes) and hash_of(str(value)) in self.hashes


def hash_of(value: str) -> str:
    return fingerprint(value)[:16]
