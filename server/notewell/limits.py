"""Every size past which Notewell refuses its input, as docs/format.md lists them; and how long it waits."""

import os

KB = 1024
MB = 1024 * KB

LINE_CHARACTERS = 1000
NOTE_BYTES = 256 * KB
QUERY_CHARACTERS = 12_000
FILE_BYTES = 32 * MB
FRAME_BYTES = 4 * MB
HOOK_INPUT_BYTES = 3 * MB
IMPORT_BYTES = 64 * MB
IMPORT_NOTES = 100_000
IMPORT_LINES = 1_000_000
IMPORT_VALUES = 3_000_000
TRANSCRIPT_ROW_BYTES = 32 * MB
YAML_BYTES = 4 * MB
YAML_DEPTH = 20
YAML_ALIASES = 100
INDEX_BYTES = 8000
INDEX_LINES = 200


def patient(seconds: float) -> float:
    """A time limit within a call. On a machine that is slow or busy, NOTEWELL_PATIENCE multiplies them all."""
    factor = os.environ.get("NOTEWELL_PATIENCE", "")
    return seconds * int(factor) if factor.isdecimal() and int(factor) else seconds
