"""The bytes of a file that may be compressed, or alone in an archive. Nothing goes to disk."""

import io
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING

from workloads._io.errors import InputError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

Progress = Callable[[int, int], None]  # bytes done, bytes in all

_CHUNK_BYTES = 2**16  # what is parsed from one chunk still fits the processor's cache
_SPREADSHEET = "is a spreadsheet or an office document; save the sheet as CSV"
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": _SPREADSHEET,
    b"\xfd7zXZ": "is compressed with xz; unpack it first",
    b"BZh91AY": "is compressed with bzip2; unpack it first",
    b"PAR1": "is a Parquet file; export it as CSV",
}
_GZIP_AND_ZSTD = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd")
_DAMAGE = (
    EOFError,
    OverflowError,
    RuntimeError,  # a zip that is encrypted, or uses a feature that zipfile lacks
    ValueError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)


class _Decompressed(io.RawIOBase):
    def __init__(self, file: io.BufferedReader) -> None:
        self._pieces = self._decompress(file)
        self._piece = io.BytesIO()

    @staticmethod
    def _decompress(file: io.BufferedReader) -> Iterator[bytes]:
        from workloads._readers.spark.files.codecs import DamagedDataError, unpack  # slow to import

        try:
            yield from filter(None, unpack(file))
        except DamagedDataError as error:
            raise InputError(str(error)) from None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if count := self._piece.readinto(buffer):
            return count
        self._piece = io.BytesIO(next(self._pieces, b""))
        return self._piece.readinto(buffer)


def unpacked_chunks(
    path: Path, limit: int, progress: Progress | None
) -> Generator[bytes, None, None]:
    with path.open("rb") as file:
        stored = os.fstat(file.fileno()).st_size
        unpacked = 0
        for chunk in _content(file):
            unpacked += len(chunk)
            if max(stored, unpacked) > limit:
                raise InputError(f"holds more than the limit of {limit / 2**30:g} GiB")
            if progress and file.seekable():
                progress(min(file.tell(), stored), stored)
            yield chunk
        if progress:
            progress(stored, stored)


def _content(file: io.BufferedReader) -> Iterator[bytes]:
    start = file.peek(8)
    for magic, cause in _UNSUPPORTED.items():
        if start.startswith(magic):
            raise InputError(cause)
    try:
        if start.startswith(b"PK\x03\x04"):
            yield from _zip_content(file)
            return
        if start.startswith(_GZIP_AND_ZSTD):
            file = io.BufferedReader(_Decompressed(file))
        is_tar = file.peek(tarfile.BLOCKSIZE)[257:265] in (b"ustar\x0000", b"ustar  \0")
        yield from _tar_content(file) if is_tar else _chunks(file)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"cannot be unpacked: {error}") from None


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    while chunk := stream.read(_CHUNK_BYTES):
        yield chunk


def is_hidden(name: str) -> bool:
    """Whether a relative path is of the litter that systems leave in folders and archives."""
    parts = [part for part in PurePosixPath(name).parts if part != ".."]
    return any(part.startswith((".", "__MACOSX")) for part in parts)


def _zip_content(file: IO[bytes]) -> Iterator[bytes]:
    with zipfile.ZipFile(file) as archive:
        names = [name for name in archive.namelist() if name[-1:] != "/" and not is_hidden(name)]
        if "[Content_Types].xml" in names or "mimetype" in names:
            raise InputError(_SPREADSHEET)
        if len(names) != 1:
            raise InputError(f"the archive holds {len(names)} files, not one; unpack it first")
        if (
            archive.getinfo(names[0]).compress_type > zipfile.ZIP_DEFLATED
        ):  # their output is unbounded
            raise InputError("the zip uses another method than deflate; unpack it first")
        with archive.open(names[0]) as stream:
            yield from _chunks(stream)


def _tar_content(file: IO[bytes]) -> Iterator[bytes]:
    with tarfile.open(fileobj=file, mode="r|", bufsize=_CHUNK_BYTES) as archive:
        members = (member for member in archive if member.isfile() and not is_hidden(member.name))
        for number, member in enumerate(members):
            if number:
                raise InputError("the archive holds more than one file; unpack it first")
            if stream := archive.extractfile(member):
                yield from _chunks(stream)
    file.read(_CHUNK_BYTES)  # gzip checks its sum only at the very end
