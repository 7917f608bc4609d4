"""Text as people save it: any Unicode encoding or Windows-1252, and any line ends."""

import io
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import cached_property
from pathlib import Path

from workloads.io.archives import (
    ChunkReader,
    OpenZip,
    Progress,
    out_of_tar,
    parts_of,
    unpacked,
)
from workloads.io.errors import InputError, located

MAX_LINE_CHARS = 2**24
MAX_DOCUMENT_BYTES = 2**30  # of a file that is held in memory whole
MAX_STREAM_BYTES = 2**34
HEAD_CHARS = 2**16  # also a block of lines: what is parsed from one fits the processor's cache
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def as_text(chunks: Iterator[bytes], sample_bytes: int = 2**22) -> io.TextIOWrapper:
    """Decode bytes in the encoding that their first `sample_bytes` show."""
    import chardet  # slow to import, and generated workloads do without it

    file = io.BufferedReader(ChunkReader(chunks), sample_bytes)
    found = chardet.detect(file.peek(), max_bytes=sample_bytes, include_encodings=_ENCODINGS)
    encoding = found["encoding"]
    return io.TextIOWrapper(file, "utf-8" if encoding == "ascii" else encoding, "replace")


def read_text(path: str | Path) -> str:
    """Return a file's text with `\\n` line ends."""
    with located(path):
        return TextFile(Path(path)).read()


class TextFile:
    """A file, or an archive of one. Errors leave it to the caller to name the file."""

    def __init__(self, path: Path, progress: Progress | None = None) -> None:
        self.path = path
        self._progress = progress

    @cached_property
    def head(self) -> str:
        """The start of the text: enough to tell the format."""
        with closing(self._chunks(MAX_STREAM_BYTES, None)) as chunks:
            return _plain(as_text(chunks, HEAD_CHARS).read(HEAD_CHARS), 1)

    def read(self) -> str:
        return "".join(block for _, block in self._blocks(MAX_DOCUMENT_BYTES, MAX_DOCUMENT_BYTES))

    def blocks(self) -> Iterator[tuple[int, str]]:
        """Yield runs of whole lines, each with the number of its first line."""
        for line, block in self._blocks(MAX_STREAM_BYTES, MAX_LINE_CHARS):
            yield line, block if block.endswith("\n") else block + "\n"

    def _blocks(self, most_bytes: int, longest: int) -> Iterator[tuple[int, str]]:
        line = 1
        with closing(self._chunks(most_bytes, self._progress)) as chunks:
            text = as_text(chunks)
            while block := text.read(HEAD_CHARS):
                block += (rest := text.readline(longest))
                if len(rest) == longest:
                    line += block.count("\n")
                    raise InputError(f"line {line}: over the limit of {longest:,} characters")
                yield line, _plain(block, line)
                line += block.count("\n")

    def _chunks(self, limit: int, progress: Progress | None) -> Generator[bytes, None, None]:
        with closing(OpenZip()) as zips:
            parts = parts_of(self.path, zips)
            if len(parts) != 1:
                raise InputError(f"the archive holds {len(parts)} files, not one; unpack it first")
            yield from out_of_tar(unpacked(parts[0], limit, progress))


def _plain(text: str, first_line: int) -> str:
    if "\0" in text:
        line = first_line + text.count("\n", 0, text.index("\0"))
        raise InputError(f"line {line}: holds a NUL character, so this is not plain text")
    return text
