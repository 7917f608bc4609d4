"""Finding the logs in a file, a zip or a folder, and putting the parts of each in order."""

import os
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from io import BufferedIOBase
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import cast

from workloads._io.errors import InputError
from workloads._readers.spark.files.codecs import DamagedDataError

_CODEC_SUFFIXES = r"(?:\.(?:lz4|lzf|snappy|zstd|zst|gz))*"
_ROLLED = re.compile(rf"events_([0-9]{{1,18}})_(.+?){_CODEC_SUFFIXES}(\.compact)?")
_DATABRICKS = re.compile(rf"eventlog(-[0-9]{{4}}-[0-9-]+)?{_CODEC_SUFFIXES}")
# Files that Spark, file managers and archivers leave beside a log.
_CLUTTER = re.compile(
    r"\..*|__MACOSX|Thumbs\.db|desktop\.ini|appstatus_.*"
    r"|APPLICATION_COMPLETE|SPARK_VERSION_.*|COMPRESSION_CODEC_.*"
)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OverflowError)


@dataclass(frozen=True)
class Part:
    """A file, on disk or in a zip. `size` is what `open` delivers, `stored_size` is on disk."""

    folder: str
    name: str
    size: int
    stored_size: int
    open: Callable[[], AbstractContextManager[BufferedIOBase]]

    def __str__(self) -> str:
        return str(Path(self.folder, self.name))


@dataclass(frozen=True)
class Log:
    """The files of one application, oldest first."""

    place: str
    parts: Sequence[Part]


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


def find_parts(path: Path, zips: OpenZip, warnings: list[str]) -> Iterator[Part]:
    """Yield every file at or below `path`, with each zip replaced by its members."""
    if not path.is_dir():
        yield from _file_parts(path, zips)
        return

    def unreadable(error: OSError) -> None:
        warnings.append(f"{error.filename}: {error.strerror}; ignored")

    visited = set()
    for folder, folders, names in os.walk(path, onerror=unreadable, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:  # links may form a loop
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not _CLUTTER.fullmatch(name))
        for name in sorted(name for name in names if not _CLUTTER.fullmatch(name)):
            try:
                yield from _file_parts(Path(folder, name), zips)
            except InputError as error:
                warnings.append(f"{error}; ignored")


def _file_parts(path: Path, zips: OpenZip) -> list[Part]:
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise InputError("not a regular file")
        with path.open("rb") as file:
            is_zip = file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
        if not is_zip:
            return [Part(str(path.parent), path.name, size, size, lambda: path.open("rb"))]
        members = zips.at(path).infolist()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (*_ZIP_ERRORS, ValueError) as error:
        raise InputError(f"{path}: the zip is damaged or incomplete ({error})") from None
    parts = []
    for member in sorted(members, key=lambda member: member.filename):
        inside = PurePosixPath(member.filename.replace("\\", "/"))
        steps = [step for step in inside.parts if step != ".."]
        if not member.filename.endswith("/") and not any(map(_CLUTTER.fullmatch, steps)):
            opener = partial(_open_member, zips, path, member)
            stored_size = min(member.compress_size, size)
            folder = f"{path}/{inside.parent}"
            parts.append(Part(folder, inside.name, member.file_size, stored_size, opener))
    return parts


@contextmanager
def _open_member(zips: OpenZip, path: Path, member: zipfile.ZipInfo) -> Iterator[BufferedIOBase]:
    if member.flag_bits & 1:
        raise DamagedDataError("the zip is encrypted, so unpack it first")
    # zipfile does not bound what a piece of bzip2 or LZMA unpacks to.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise DamagedDataError("the zip uses another method than deflate, so unpack it first")
    try:
        with zips.at(path).open(member) as file:
            yield cast(BufferedIOBase, file)
    except InputError:
        raise
    except (*_ZIP_ERRORS, ValueError) as error:
        raise DamagedDataError(f"the zip is damaged ({error})") from None


def group_into_logs(parts: Sequence[Part], warnings: list[str]) -> list[Log]:
    """Join the parts of rolled logs. Any other file is a log of its own."""
    logs = []
    rolled: dict[tuple[str, str], list[tuple[int, bool, Part]]] = defaultdict(list)
    databricks: dict[str, list[tuple[bool, str, Part]]] = defaultdict(list)
    for part in parts:
        if match := _ROLLED.fullmatch(part.name):
            rolled[part.folder, match[2]].append((int(match[1]), not match[3], part))
        elif match := _DATABRICKS.fullmatch(part.name):
            # The part without a date is the one still being written.
            databricks[part.folder].append((not match[1], match[1] or "", part))
        else:
            logs.append(Log(str(part), [part]))
    for (folder, _), numbered in rolled.items():
        logs.append(_rolling_log(str(Path(folder)), numbered, warnings))
    for folder, dated in databricks.items():
        keyed = [((latest, date), part) for latest, date, part in dated]
        logs.append(_log(str(Path(folder)), _in_order(keyed, warnings)))
    return logs


def _log(folder: str, parts: Sequence[Part]) -> Log:
    return Log(folder if len(parts) > 1 else str(parts[0]), parts)


def _rolling_log(folder: str, numbered: list[tuple[int, bool, Part]], warnings: list[str]) -> Log:
    compacted = [(number, part) for number, whole, part in numbered if not whole]
    last_compacted = max((number for number, _ in compacted), default=-1)
    kept = [(number, part) for number, part in compacted if number == last_compacted]
    kept += [(number, part) for number, _, part in numbered if number > last_compacted]
    numbers = sorted({number for number, _ in kept})
    for before, after in pairwise(numbers):
        if after != before + 1:
            raise InputError(f"{folder}: part {before + 1} of the rolling log is missing")
    if compacted:
        warnings.append(
            f"{folder}: Spark compacted parts 1 to {last_compacted}, and deleted the jobs that had "
            "ended in them"
        )
    elif numbers[0] > 1:
        warnings.append(f"{folder}: the rolling log lacks its parts before number {numbers[0]}")
    return _log(folder, _in_order([((False, n), part) for n, part in kept], warnings))


def _in_order(
    keyed: Sequence[tuple[tuple[bool, int | str], Part]], warnings: list[str]
) -> list[Part]:
    """Sort by key. Unpacking a part by hand leaves two with the same key."""
    chosen: dict[tuple[bool, int | str], Part] = {}
    for key, part in keyed:
        if chosen.setdefault(key, part) is not part:
            warnings.append(f"{part}: the same part as {chosen[key].name}; ignored")
    return [chosen[key] for key in sorted(chosen)]
