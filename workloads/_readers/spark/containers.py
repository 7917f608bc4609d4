"""Finding the logs in a file, a zip or a folder, and putting the parts of each in order."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from workloads.io.archives import OpenZip, Part, parts_of
from workloads.io.errors import InputError, located

_CODEC_SUFFIXES = r"(?:\.(?:lz4|lzf|snappy|zstd|zst|gz))*"
_ROLLED = re.compile(rf"events_([0-9]{{1,18}})_(.+?){_CODEC_SUFFIXES}(\.compact)?")
_DATABRICKS = re.compile(rf"eventlog(-[0-9]{{4}}-[0-9-]+)?{_CODEC_SUFFIXES}")
# Files that Spark, file managers and archivers leave beside a log.
_CLUTTER = re.compile(
    r"\..*|__MACOSX|Thumbs\.db|desktop\.ini|appstatus_.*"
    r"|APPLICATION_COMPLETE|SPARK_VERSION_.*|COMPRESSION_CODEC_.*"
)


@dataclass(frozen=True)
class Log:
    """The files of one application, oldest first."""

    place: str
    parts: Sequence[Part]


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
    with located(path):
        if path.exists() and not path.is_file():
            raise InputError("not a regular file")
        parts = parts_of(path, zips)
    return [part for part in parts if str(part) == str(path) or not _CLUTTER.fullmatch(part.name)]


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
