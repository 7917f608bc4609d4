"""Files on disk and in archives, and their unpacked content."""

import io
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, cast

from workloads.io.codecs import CHUNK_BYTES, DamagedDataError, unpack
from workloads.io.errors import InputError

Progress = Callable[[int, int], None]  # bytes done, bytes in all

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OverflowError)


@dataclass(frozen=True)
class Part:
    """A file, on disk or in a zip. `size` is what `open` delivers, `stored_size` is on disk."""

    folder: str
    name: str
    size: int
    stored_size: int
    open: Callable[[], AbstractContextManager[io.BufferedReader]]

    def __str__(self) -> str:
        return str(Path(self.folder, self.name))


class OpenZip:
    """Holds the zip last used, so that a folder of zips needs one file handle."""

    def __init__(self) -> None:
        self._archive: zipfile.ZipFile | None = None

    def at(self, path: Path) -> zipfile.ZipFile:
        if self._archive is None or self._archive.filename != str(path):
            self.close()
            self._archive = zipfile.ZipFile(path)
        return self._archive

    def close(self) -> None:
        if self._archive is not None:
            self._archive.close()
        self._archive = None


class ChunkReader(io.RawIOBase):
    """Chunks as a file. Reads are full, and damage shows only once all before it has been read."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._ready = bytearray()
        self._damage: DamagedDataError | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            while len(self._ready) < len(buffer) and (chunk := next(self._chunks, b"")):
                self._ready += chunk
        except DamagedDataError as error:
            self._damage = error
        if self._damage and not self._ready:
            raise self._damage
        count = min(len(buffer), len(self._ready))
        buffer[:count] = self._ready[:count]
        del self._ready[:count]
        return count


def is_hidden(name: str) -> bool:
    """Whether a relative path is of the litter that systems leave in folders and archives."""
    parts = [part for part in PurePosixPath(name).parts if part != ".."]
    return any(part.startswith((".", "__MACOSX")) for part in parts)


def is_tar(head: bytes) -> bool:
    return head[257:263] in (b"ustar\0", b"ustar ")


def parts_of(path: Path, zips: OpenZip) -> list[Part]:
    """Return the members of a zip, or else the file itself."""
    size = path.stat().st_size
    itself = Part(str(path.parent), path.name, size, size, lambda: path.open("rb"))
    if not path.is_file():  # a pipe can be read only once
        return [itself]
    with path.open("rb") as file:
        if file.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
            return [itself]
    try:
        members = zips.at(path).infolist()
    except (*_ZIP_ERRORS, ValueError) as error:
        raise InputError(f"the zip is damaged or incomplete ({error})") from None
    parts = []
    for member in sorted(members, key=lambda member: member.filename):
        inside = PurePosixPath(member.filename.replace("\\", "/"))
        if not member.filename.endswith("/") and not is_hidden(str(inside)):
            sizes = member.file_size, min(member.compress_size, size)
            opener = partial(_open_member, zips, path, member)
            parts.append(Part(f"{path}/{inside.parent}", inside.name, *sizes, opener))
    return parts


@contextmanager
def _open_member(zips: OpenZip, path: Path, member: zipfile.ZipInfo) -> Iterator[io.BufferedReader]:
    if member.flag_bits & 1:
        raise DamagedDataError("the zip is encrypted, so unpack it first")
    # zipfile does not bound what a piece of bzip2 or LZMA unpacks to.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise DamagedDataError("the zip uses another method than deflate, so unpack it first")
    try:
        with zips.at(path).open(member) as file:
            yield cast(io.BufferedReader, file)
    except InputError:
        raise
    except (*_ZIP_ERRORS, ValueError) as error:
        raise DamagedDataError(f"the zip is damaged ({error})") from None


def unpacked(
    part: Part, limit: int, progress: Progress | None = None
) -> Generator[bytes, None, None]:
    """Yield the part's content, decompressed, and refuse more than `limit` bytes of it."""
    total, stored = 0, part.stored_size
    try:
        with part.open() as file:
            for chunk in filter(None, unpack(file)):
                total += len(chunk)
                if max(total, part.size) > limit:
                    raise InputError(f"unpacks to over {limit:,} bytes, the limit for this file")
                yield chunk
                if progress and part.size and total % CHUNK_BYTES < len(chunk):
                    progress(stored * min(file.tell(), part.size) // part.size, stored)
    except OSError as error:
        raise DamagedDataError(error.strerror or str(error)) from None
    if progress:
        progress(stored, stored)


def out_of_tar(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Yield the content of a tar archive's only file. Anything else passes through."""
    file = io.BufferedReader(ChunkReader(chunks))
    if not is_tar(file.peek()):
        yield from iter(partial(file.read1, CHUNK_BYTES), b"")
        return
    try:
        with tarfile.open(fileobj=file, mode="r|", bufsize=CHUNK_BYTES) as archive:
            members = (each for each in archive if each.isfile() and not is_hidden(each.name))
            for number, member in enumerate(members):
                if number:
                    raise InputError("the archive holds more than one file; unpack it first")
                if stream := archive.extractfile(member):
                    yield from iter(partial(stream.read, CHUNK_BYTES), b"")
    except InputError:
        raise
    except (tarfile.TarError, OverflowError, ValueError) as error:
        raise InputError(f"cannot be unpacked: {error}") from None
    file.read(CHUNK_BYTES)  # gzip checks its sum only at the very end
