"""The commonest words of a language, from wordfreq's files. Its own code would take 15 MB, and keep each whole list."""

import gzip
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path


@cache
def languages() -> dict[str, Path]:
    spec = find_spec("wordfreq")
    assert spec and spec.origin
    files = Path(spec.origin).with_name("data").glob("small_*.msgpack.gz")
    return {file.name.removeprefix("small_").partition(".")[0]: file for file in files}


def commonest(language: str, count: int) -> Iterator[str]:
    import msgpack

    with gzip.open(languages()[language]) as stream:
        unpacker = msgpack.Unpacker(stream, read_size=4096)
        # After a header come lists of equally common words.
        unpacker.read_array_header()
        unpacker.skip()
        yield from islice(chain.from_iterable(unpacker), count)
