"""Tables as people save them: any separator, title rows, and any spelling of the header."""

import csv
import difflib
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import chain, islice, product, repeat
from string import ascii_letters

from workloads.io.errors import InputError, counted, quoted
from workloads.io.tables.moments import across_midnight, read_moments
from workloads.io.tables.numbers import Numbers
from workloads.io.tables.quantities import parse_seconds
from workloads.io.tables.workbook import is_workbook, read_sheets, refuse_errors
from workloads.io.text import TextFile

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 100
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _key(title: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", title).casefold())


def split_line(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line.strip("\n")], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a cell beyond the size limit, which no header has
        return []


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    titles: Sequence[str]
    columns: Sequence[str | None]  # what each title stands for
    units: Mapping[str, str] = field(default_factory=dict)  # by column, as its title states them


@dataclass(frozen=True)
class Layout:
    """The columns of one kind of table, each with its other accepted titles.

    The title of a column in `units` may end in one of them, as in `duration (min)`. A title
    in `fallbacks` stands for its column only if no other does, and the first of them goes first.
    """

    required: Mapping[str, Sequence[str]]
    optional: Mapping[str, Sequence[str]]
    units: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    fallbacks: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @cached_property
    def _meanings(self) -> dict[str, tuple[str, str]]:
        meanings = {}
        for column, others in {**self.required, **self.optional}.items():
            for unit in self.units.get(column, [""]):
                titles = [column, *others]
                if len(unit) > 1:  # `arrival_s` may be `arrival (min)`
                    titles.append(column.partition("_")[0])
                for title, suffix in product(titles, [unit, f"in {unit}"] if unit else [""]):
                    meanings[_key(title + suffix)] = column, unit
        return meanings

    @cached_property
    def _fallbacks(self) -> dict[str, list[tuple[str, str]]]:
        return {
            column: [
                (key, unit)
                for title, unit, word in product(titles, self.units.get(column, [""]), ("", "in"))
                if (key := _key(title + word + unit)) and (unit or not word)
            ]
            for column, titles in self.fallbacks.items()
        }

    def _header(self, line: int, separator: str, titles: Sequence[str]) -> Header:
        keys = list(map(_key, titles))
        meanings = [self._meanings.get(key, (None, "")) for key in keys]
        for name, others in self._fallbacks.items():
            found = next((pair for pair in others if pair[0] in keys), None)
            if found and all(column != name for column, _ in meanings):
                meanings[keys.index(found[0])] = name, found[1]
        units: dict[str, str] = {}
        for column, unit in meanings:  # of a column in two units, the plain one counts
            if column and (column not in units or self.units.get(column, {}).get(unit) == 1):
                units[column] = unit
        columns = [
            name if name and units.get(name, "") == unit else None for name, unit in meanings
        ]
        return Header(line, separator, titles, columns, units)

    def find_header(self, lines: Iterable[str]) -> Header | None:
        """Return the first of the lines that name the most required columns, if it names two."""
        best, most = None, 1
        for number, line in enumerate(islice(lines, MAX_TITLE_LINES + 1), 1):
            for separator in filter(line.__contains__, SEPARATORS):
                titles = [title.strip() for title in split_line(line, separator)]
                header = self._header(number, separator, titles)
                if (found := len(self.required.keys() & header.columns)) > most:
                    best, most = header, found
            if most == len(self.required):
                break
        return best

    def is_complete(self, header: Header | None) -> bool:
        return header is not None and not self.required.keys() - header.columns

    def check(self, header: Header) -> None:
        place = f"line {header.line}"
        for name, count in Counter(filter(None, header.columns)).items():
            if count > 1:
                raise InputError(f"{place}: {count} columns stand for {name!r}")
        absent = [name for name in (*self.required, *self.optional) if name not in header.columns]
        for title, column in zip(header.titles, header.columns, strict=True):
            if column is None and (meant := _misspelt(title, absent)):
                unit = " The unit is unknown." if "(" in title or "[" in title else ""
                raise InputError(
                    f"{place}: unknown column {quoted(title)}; did you mean {meant!r}?{unit}"
                )
        if missing := [name for name in self.required if name in absent]:
            raise InputError(f"{place}: the header lacks {', '.join(map(repr, missing))}")


def _misspelt(title: str, columns: Sequence[str]) -> str | None:
    close = difflib.get_close_matches(_key(title), columns, n=1, cutoff=0.8)
    with_unit = [name for name in columns if _key(re.split(r"[(\[]", title)[0]) == _key(name)]
    return next(iter(close + with_unit), None)


def read_rows(
    lines: Iterable[str], separator: str, first_line: int
) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the cells of every row, blank ones included."""
    # An unclosed quote would swallow the rest of the file unseen, so a closing line looks for it.
    end = "\0"
    reader = csv.reader(chain(lines, [end]), delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for cells in reader:
            if cells and cells[-1][-1:] == end:
                if cells != [end] or first_line + reader.line_num > line + 1:
                    raise InputError(f"line {line}: a quote is never closed")
                return
            yield line, cells
            line = first_line + reader.line_num
    except csv.Error:
        limit = f"{csv.field_size_limit():,} characters"
        raise InputError(
            f"line {line}: a cell is over {limit}, or a quote is never closed"
        ) from None


def is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def read_columns(file: TextFile, header: Header) -> Iterator[tuple[Sequence[int], list[list[str]]]]:
    """Stream a table of one-line rows, as the line numbers and the columns of many rows at once."""
    width, separator = len(header.columns), header.separator
    for first_line, block in file.blocks():
        lines = block.split("\n")[max(header.line + 1 - first_line, 0) : -1]
        first_line = max(first_line, header.line + 1)
        is_plain = '"' not in block and separator * (width - 1) not in block and " " not in block
        if is_plain and set(map(str.count, lines, repeat(separator))) == {width - 1}:
            numbers: Sequence[int] = range(first_line, first_line + len(lines))
            cells = separator.join(lines).split(separator)
        else:
            rows = dict(_full_rows(read_rows(lines, separator, first_line), width))
            numbers, cells = list(rows), list(map(str.strip, chain.from_iterable(rows.values())))
        if numbers:
            yield numbers, [cells[position::width] for position in range(width)]


def _full_rows(
    rows: Iterable[tuple[int, list[str]]], width: int
) -> Iterator[tuple[int, list[str]]]:
    for line, cells in rows:
        if is_blank(cells):
            continue
        if len(cells) < width or not is_blank(cells[width:]):
            raise InputError(
                f"line {line}: {counted(len(cells), 'cell')}, where {width} are needed"
            )
        yield line, cells[:width]


def title_warnings(lines: Sequence[str]) -> list[str]:
    titles = [line.strip() for line in lines if line.strip(SEPARATORS + ' "\n')]
    titles = [title for title in titles if not re.fullmatch(r'"?sep=.?"?', title)]
    if not titles:
        return []
    return [f"ignored {counted(len(titles), 'line')} above the header, from {quoted(titles[0])}"]


def clean_name(row: Mapping[str, str], what: str) -> str:
    if not (cell := row[what]):
        rest = quoted(", ".join(filter(None, row.values())))
        raise InputError(f"{what} is empty in the row {rest}; fill it in, or delete the row")
    if _CONTROL_CHARACTER.search(cell):
        raise InputError(f"{what} {quoted(cell)} holds a control character")
    return unicodedata.normalize("NFC", cell)


class Table:
    """A whole table. Each of `rows` is a line number and the trimmed cells of the known columns."""

    def __init__(self, file: TextFile, layout: Layout, numeric: Sequence[str]) -> None:
        self.warnings: list[str] = []
        self.notes: list[str] = []
        self.origins: dict[
            str, datetime
        ] = {}  # the first date of each column of dates that is read
        self.by_the_clock = False  # whether such a column had times of day
        lines: Iterator[str] = chain.from_iterable(io.StringIO(block) for _, block in file.blocks())
        if is_workbook(file.path):
            lines = iter(self._sheet(dict(read_sheets(file.path)), layout))
        top = list(islice(lines, MAX_TITLE_LINES + 1))
        header = layout.find_header(top)
        if header is None:
            found = "no header" if "".join(top).strip() else "the file is empty; it needs a header"
            raise InputError(f"{found} with the columns {', '.join(layout.required)}")
        layout.check(header)
        self.units = header.units
        self.warnings += title_warnings(top[: header.line - 1])
        body = chain(top[header.line :], lines)
        self.rows = list(
            self._known_cells(read_rows(body, header.separator, header.line + 1), header)
        )
        if not self.rows:
            raise InputError(f"line {header.line}: there are no rows below the header")
        if is_workbook(file.path):
            rows, names = dict(self.rows), dict(enumerate(header.columns))
            refuse_errors(
                file.path, lambda line, at: rows.get(line, {}).get(names.get(at) or "") == ""
            )
        self.numbers = Numbers(
            header.separator,
            lambda: (
                row.get(name, "").rstrip(ascii_letters) for _, row in self.rows for name in numeric
            ),
        )

    def seconds(self, row: Mapping[str, str], column: str) -> float:
        return parse_seconds(self.numbers, row[column], column, self.units.get(column, ""))

    def moments(self, column: str, *, may_be_empty: bool = False) -> dict[int, float]:
        """The column's seconds, by line. `notes` then say from when they count."""
        cells = {line: row.get(column, "") for line, row in self.rows}
        lines = [line for line, cell in cells.items() if cell or not may_be_empty]
        unit = self.units.get(column, "")
        seconds, origin, are_times_of_day = read_moments(
            [cells[line] for line in lines], lines, self.numbers, column, unit
        )
        if origin:
            self.origins[column] = origin
            first = cells[lines[seconds.index(0)]]
            shown = origin if first[:5].isdecimal() else first
            self.notes.append(f"time 0 is the first {column}, {shown}")
        elif are_times_of_day:
            self.by_the_clock = True
            self.notes.append(f"times of day in {column} count from midnight")
            seconds = across_midnight(seconds, lines)
        return dict(zip(lines, seconds, strict=True))

    def _sheet(self, sheets: Mapping[str, list[str]], layout: Layout) -> list[str]:
        """Pick the first sheet with all the columns, or else the first with some."""
        headers = {name: layout.find_header(lines) for name, lines in sheets.items()}
        ranked = sorted(sheets, key=lambda s: (not layout.is_complete(headers[s]), not headers[s]))
        if others := ", ".join(map(quoted, ranked[1:9])):
            self.warnings.append(f"read the sheet {quoted(ranked[0])}, and ignored {others}")
        return sheets[ranked[0]] if ranked else []

    def _known_cells(
        self, rows: Iterable[tuple[int, list[str]]], header: Header
    ) -> Iterator[tuple[int, dict[str, str]]]:
        width = len(header.titles)
        ignored: set[int] = set()
        lines_by_length: dict[int, int] = {}
        for line, cells in rows:
            if is_blank(cells):
                continue
            lines_by_length.setdefault(len(cells), line)
            # A separator after every row is harmless. After only some, it is a cell split in two.
            longest = max(lines_by_length)
            if longest > width and (len(lines_by_length) > 1 or not is_blank(cells[width:])):
                raise InputError(
                    f"line {lines_by_length[longest]}: {longest} cells under a header of {width}; "
                    f"put quotes around a cell that holds {header.separator!r}"
                )
            row = dict.fromkeys(filter(None, header.columns), "")
            for position, (column, cell) in enumerate(zip(header.columns, cells, strict=False)):
                if column:
                    row[column] = cell.strip()
                elif cell.strip():
                    ignored.add(position)
            yield line, row
        for position in sorted(ignored):
            title = header.titles[position]
            self.warnings.append(f"ignored column {quoted(title) if title else position + 1}")
