"""The lines of one file as UTF-8, whatever its encoding and line ends, within the size limits."""

import codecs
import json
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import chain

from workloads._io.errors import InputError
from workloads._readers.spark.files.codecs import CHUNK_BYTES, DamagedDataError, unpack
from workloads._readers.spark.files.containers import Part

MAX_LINE_BYTES = 1 << 27
MAX_UNPACKED_BYTES = 1 << 40
MAX_UNPACKED_RATIO = 1000
ALWAYS_ALLOWED_BYTES = 1 << 30
ALWAYS_ALLOWED_LINES = 2_000_000  # beyond that, one line for each stored byte

_HEAD_BYTES = 1 << 16
_AN_EVENT = re.compile(rb'"Event"\s*:\s*"(?:SparkListener|DBCEventLogging|org\.apache\.spark\.)')


def holds_events(part: Part) -> bool:
    """Whether the file's beginning holds a Spark event. Raises if it cannot be read that far."""
    head = b""
    with closing(_utf8_chunks(part, lambda _: None)) as chunks:
        for chunk in chunks:
            head += chunk[:_HEAD_BYTES]
            if _AN_EVENT.search(head):
                return True
            if len(head) >= _HEAD_BYTES:
                break
    return False


def numbered_lines(part: Part, progress: Callable[[int], None]) -> Iterator[tuple[int, bytes]]:
    """Yield the lines that are not empty. `progress` gets the stored bytes read so far."""
    number = 1
    pieces: list[bytes] = []
    pending = 0
    for chunk in _utf8_chunks(part, progress):
        if number == 1 and not pieces and chunk[257:263] in (b"ustar\0", b"ustar "):
            raise DamagedDataError("this is a tar archive, so unpack it first")
        if number > (most := max(part.stored_size, ALWAYS_ALLOWED_LINES)):
            raise InputError(
                f"{part}: unpacks to over {most:,} lines, the limit for a file of "
                f"{part.stored_size:,} bytes"
            )
        if not pieces and chunk.isspace():
            number += chunk.count(b"\n")
            continue
        start = 0
        # `find` runs at the speed of memory, and `split` does not.
        while (end := chunk.find(b"\n", start)) >= 0:
            if pieces:
                _check_line(part, number, pending + end)
                yield number, b"".join([*pieces, chunk[:end]])
                pieces, pending = [], 0
            elif end > start:
                yield number, chunk[start:end]
            number += 1
            start = end + 1
        if start < len(chunk):
            pieces.append(chunk[start:])
            pending += len(chunk) - start
            _check_line(part, number, pending)
    if pieces:
        yield number, b"".join(pieces)


def _check_line(part: Part, number: int, size: int) -> None:
    if size > MAX_LINE_BYTES:
        raise InputError(
            f"{part}, line {number}: over the limit of {MAX_LINE_BYTES:,} bytes a line"
        )


def _utf8_chunks(part: Part, progress: Callable[[int], None]) -> Generator[bytes, None, None]:
    chunks = _unpacked_chunks(part, progress)
    head = b""
    with closing(chunks):
        while len(head) < 4 and (chunk := next(chunks, b"")):
            head += chunk
        encoding = json.detect_encoding(head)
        if encoding.startswith("utf-8"):
            yield from _with_line_feeds(chain([head.removeprefix(codecs.BOM_UTF8)], chunks))
            return
        try:
            yield from _with_line_feeds(
                text.encode() for text in codecs.iterdecode(chain([head], chunks), encoding)
            )
        except UnicodeError:
            raise DamagedDataError(f"the text is not valid {encoding.upper()}") from None


def _with_line_feeds(chunks: Iterator[bytes]) -> Iterator[bytes]:
    after_return = False
    for chunk in chunks:
        text = chunk.removeprefix(b"\n") if after_return else chunk
        after_return = chunk.endswith(b"\r")
        yield text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def _unpacked_chunks(part: Part, progress: Callable[[int], None]) -> Generator[bytes, None, None]:
    limit = min(
        max(MAX_UNPACKED_RATIO * part.stored_size, ALWAYS_ALLOWED_BYTES), MAX_UNPACKED_BYTES
    )
    total = reported = 0
    try:
        with part.open() as file:
            for chunk in filter(None, unpack(file)):
                total += len(chunk)
                if total > limit:
                    raise InputError(
                        f"{part}: unpacks to over {limit:,} bytes, the limit for a file of "
                        f"{part.stored_size:,} bytes"
                    )
                yield chunk
                if total - reported >= 4 * CHUNK_BYTES:
                    reported = total
                    progress(part.stored_size * min(file.tell(), part.size) // max(part.size, 1))
    except OSError as error:
        raise DamagedDataError(error.strerror or str(error)) from None
