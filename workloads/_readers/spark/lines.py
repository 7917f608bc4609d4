"""The lines of one file of a log, within the size limits."""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial

from workloads.io.archives import Part, Progress, is_tar, unpacked
from workloads.io.codecs import DamagedDataError
from workloads.io.errors import InputError
from workloads.io.text import HEAD_CHARS, as_text

MAX_LINE_CHARS = 1 << 27
MAX_UNPACKED_BYTES = 1 << 40
MAX_UNPACKED_RATIO = 1000
ALWAYS_ALLOWED_BYTES = 1 << 30
ALWAYS_ALLOWED_LINES = 2_000_000  # beyond that, one line for each stored byte

_AN_EVENT = re.compile(r'"Event"\s*:\s*"(?:SparkListener|DBCEventLogging|org\.apache\.spark\.)')


def holds_events(part: Part) -> bool:
    """Whether the file's beginning holds a Spark event. Raises if it cannot be read that far."""
    with closing(_chunks(part, None)) as chunks:
        text, left = as_text(chunks, HEAD_CHARS), HEAD_CHARS
        while line := text.readline(left):
            if _AN_EVENT.search(line):
                return True
            left -= len(line)
    return False


def numbered_lines(part: Part, progress: Callable[[int], None]) -> Iterator[tuple[int, str]]:
    """Yield the lines that are not blank. `progress` gets the stored bytes read so far."""
    most_lines = max(part.stored_size, ALWAYS_ALLOWED_LINES)
    with closing(_chunks(part, lambda done, _: progress(done))) as chunks:
        text = as_text(chunks, 1 << 20)
        for number, line in enumerate(iter(partial(text.readline, MAX_LINE_CHARS), ""), 1):
            if number > most_lines:
                raise InputError(f"{part}: unpacks to over {most_lines:,} lines, its limit")
            if len(line) == MAX_LINE_CHARS:
                limit = f"{MAX_LINE_CHARS:,} characters a line"
                raise InputError(f"{part}, line {number}: over the limit of {limit}")
            if not line.isspace():
                yield number, line


def _chunks(part: Part, progress: Progress | None) -> Generator[bytes, None, None]:
    limit = max(MAX_UNPACKED_RATIO * part.stored_size, ALWAYS_ALLOWED_BYTES)
    try:
        for number, chunk in enumerate(unpacked(part, min(limit, MAX_UNPACKED_BYTES), progress)):
            if number == 0 and is_tar(chunk):
                raise DamagedDataError("this is a tar archive, so unpack it first")
            yield chunk
    except DamagedDataError:
        raise
    except InputError as error:
        raise InputError(f"{part}: {error}") from None
