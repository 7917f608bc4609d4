"""What is recorded: queries, and the tables and settings that they need."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from workloads import InputError
from workloads.io.archives import is_hidden
from workloads.io.errors import located
from workloads.io.text import read_text

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*(?!\+).*?\*/)|(?P<end>;)"""
    r"""|/\*\+.*?\*/|\b[rR]'[^']*'|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|\S""",
    re.DOTALL,
)


@dataclass(frozen=True)
class Statement:
    """One SQL statement, and the `place` that an error in it is reported at."""

    sql: str
    place: str


@dataclass(frozen=True)
class Database:
    """Parquet tables by name, statements that prepare further ones, and SQL settings.

    `origin` is the folder of tables that are not generated, which tells them from their namesakes.
    """

    tables: Mapping[str, Path] = field(default_factory=dict)
    setup: Sequence[Statement] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    origin: Path | None = None


@dataclass(frozen=True)
class Query:
    """What becomes one job. `stand_in` is a cheaper query with the same plan, for warming up."""

    name: str
    statement: Statement
    database: Database
    attributes: Mapping[str, float | str] = field(default_factory=dict)
    stand_in: "Query | None" = None


def split_statements(text: str, place: object) -> list[Statement]:
    """Cut at the semicolons outside quotes and comments."""
    statements = []
    start = end = None
    for token in _TOKEN.finditer(text + "\n;"):
        if token["end"] and start is not None:
            line = text.count("\n", 0, start) + 1
            statements.append(Statement(text[start:end], f"{place}, line {line}"))
            start = None
        elif not (token["end"] or token["comment"]):
            start, end = token.start() if start is None else start, token.end()
    return statements


def read_queries(sources: Sequence[Path], tables: Path | None, setup: Path | None) -> list[Query]:
    """Read files of one query each, or folders of them. A query is named after its file."""
    found = _find_tables(tables) if tables else {}
    database = Database(found, _read(setup) if setup else (), origin=tables and tables.resolve())
    files = [file for source in sources for file in _sql_files(source)]
    name, uses = Counter(file.stem for file in files).most_common(1)[0]
    if uses > 1:
        clashing = " and ".join(str(file) for file in files if file.stem == name)
        raise InputError(f"{clashing}: a job is named after its file, so the names must differ")
    queries = []
    for file in files:
        first, *others = _read(file)
        if others:
            raise InputError(
                f"{others[0].place}: a second statement; give each query a file of its own, and "
                "put what prepares them in --setup"
            )
        queries.append(Query(file.stem, first, database))
    return queries


def _read(file: Path) -> list[Statement]:
    with located(file):
        if not file.is_file():
            raise InputError("is no file" if file.exists() else "no such file")
        statements = split_statements(read_text(file), file)
        if not statements:
            raise InputError("holds no SQL statement")
    return statements


def _visible(folder: Path) -> list[Path]:
    with located(folder):
        return sorted(path for path in folder.iterdir() if not is_hidden(path.name))


def _sql_files(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source]
    if files := [path for path in _visible(source) if path.suffix.lower() == ".sql"]:
        return files
    raise InputError(f"{source}: holds no .sql file")


def _find_tables(folder: Path) -> dict[str, Path]:
    tables = {
        path.stem: path.resolve()
        for path in _visible(folder)
        if path.suffix == ".parquet" or (path.is_dir() and any(path.rglob("*.parquet")))
    }
    if not tables:
        raise InputError(f"{folder}: holds no Parquet file, and no folder of them")
    return tables
