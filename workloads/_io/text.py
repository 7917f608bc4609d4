"""Text as people save it: any Unicode encoding or Windows-1252, and any line ends."""

import codecs
import io
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import cached_property
from itertools import chain
from pathlib import Path

from workloads._io.archives import Progress, unpacked_chunks
from workloads._io.errors import InputError, located, warn_about

MAX_LINE_CHARS = 2**24
MAX_DOCUMENT_BYTES = 2**30  # of a file that is held in memory whole
MAX_STREAM_BYTES = 2**34
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def read_text(path: str | Path) -> str:
    """Return a file's text with `\\n` line ends. A guessed encoding gives an InputWarning."""
    file = TextFile(Path(path))
    with located(path):
        text = file.read()
    warn_about(path, file.warnings)
    return text


class TextFile:
    """A file that is decoded as it is read. Errors leave it to the caller to name the file."""

    def __init__(self, path: Path, progress: Progress | None = None) -> None:
        self.path = path
        self._progress = progress
        self._is_windows_text = False

    @property
    def warnings(self) -> list[str]:
        if self._is_windows_text:
            return ["the file is not UTF-8 and was read as Windows-1252; check accented names"]
        return []

    @cached_property
    def head(self) -> str:
        """The start of the text: enough to tell the format."""
        with closing(self._decode(MAX_STREAM_BYTES, None)) as chunks:
            return next(chunks)

    def read(self) -> str:
        return "".join(self.chunks())

    def chunks(self) -> Iterator[str]:
        return self._decode(MAX_DOCUMENT_BYTES, self._progress)

    def lines(self) -> Iterator[str]:
        return chain.from_iterable(io.StringIO(block) for _, block in self.blocks())

    def blocks(self) -> Iterator[tuple[int, str]]:
        """Yield runs of whole lines, each with the number of its first line."""
        unfinished, line = "", 1
        for chunk in self._decode(MAX_STREAM_BYTES, self._progress):
            whole, line_end, rest = chunk.rpartition("\n")
            if line_end:
                yield line, unfinished + whole + line_end
                unfinished = ""
                line += chunk.count("\n")
            unfinished += rest
            if len(unfinished) > MAX_LINE_CHARS:
                raise InputError(f"line {line}: over the limit of {MAX_LINE_CHARS:,} characters")
        if unfinished:
            yield line, unfinished + "\n"

    def _decode(self, limit: int, progress: Progress | None) -> Generator[str, None, None]:
        decoder: codecs.IncrementalDecoder | None = None
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        line, could_be_windows_text = 1, True
        with closing(unpacked_chunks(self.path, limit, progress)) as chunks:
            for chunk in chain(chunks, [b""]):
                if decoder is None:
                    encoding = _encoding(chunk)
                    decoder = codecs.getincrementaldecoder(encoding)()
                    could_be_windows_text = encoding == "utf-8"
                try:
                    text = decoder.decode(chunk, final=not chunk)
                except UnicodeDecodeError as error:
                    before = error.object[: error.start].decode(error.encoding, "replace")
                    if not (could_be_windows_text and before.isascii()):
                        raise _not_text(line + before.count("\n"), encoding) from None
                    self._is_windows_text = True
                    decoder = codecs.getincrementaldecoder("cp1252")("replace")
                    text = decoder.decode(error.object)
                could_be_windows_text = could_be_windows_text and text.isascii()
                text = newlines.decode(text, final=not chunk)
                self._refuse_binary(text, line)
                line += text.count("\n")
                yield text

    def _refuse_binary(self, text: str, first_line: int) -> None:
        if (position := text.find("\0")) >= 0:
            line = first_line + text.count("\n", 0, position)
            raise InputError(f"line {line}: holds a NUL character, so this is not plain text")
        if self._is_windows_text and (position := text.find("\ufffd")) >= 0:
            raise _not_text(first_line + text.count("\n", 0, position), "utf-8")


def _not_text(line: int, encoding: str) -> InputError:
    name = encoding.removesuffix("-sig").upper()
    return InputError(f"line {line}: not valid {name}; save the file as UTF-8 text")


def _encoding(head: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero half of every ASCII character.
    sample = head[:400]
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if max(even, odd) > len(sample) / 4 and min(even, odd) <= len(sample) / 40:
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"
