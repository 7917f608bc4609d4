"""A time series as grid operators publish it. Titles vary, so columns are found by their cells."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise, zip_longest
from pathlib import Path
from typing import NamedTuple

from workloads.io.errors import InputError, counted, located, quoted, unknown_name, warn_about
from workloads.io.tables.moments import is_date, is_time_of_day, read_moments
from workloads.io.tables.numbers import Numbers
from workloads.io.tables.quantities import TIME_UNITS
from workloads.io.tables.table import (
    MAX_TITLE_LINES,
    SEPARATORS,
    is_blank,
    read_rows,
    split_line,
    title_warnings,
)
from workloads.io.tables.workbook import is_workbook, read_sheets
from workloads.io.text import TextFile

_MISSING = ("", "-", "n/a", "n/e", "na", "nan", "nd", "null", "none")
_NUMBER = re.compile(r"[-+\u2212]?[.,]?\d[\d.,' \u00a0\u202f]*(?:[eE][-+]?\d+)?")
_TIME_TITLE = re.compile(r"(?i)(?:time(?:stamp)?|at|t)?[\W_]*(?:in[\W_]+)?([a-z]*)\W*")
_SIGNAL_TITLE = re.compile(r"(?i)intensit|co[2\u2082]|price|lmp|moer|[/ ][km]wh|^actual|^value")
_CHANGES_OF_CLOCK = 0.02  # the largest share of repeated times that summer time can explain


class Series(NamedTuple):
    """Times start at 0. Amounts per MWh have become amounts per kWh."""

    times_s: tuple[float, ...]
    values: tuple[float, ...]
    forecast: tuple[float, ...]


class _Column(NamedTuple):
    title: str
    cells: list[str]

    @property
    def given(self) -> list[str]:
        return [cell for cell in self.cells if cell.lower() not in _MISSING]


def read_series(path: Path, column: str | None, forecast_column: str | None) -> Series:
    file, warnings = TextFile(path), list[str]()
    with located(path):
        separator, lines, columns = _columns(file, warnings)
        numbers = Numbers(separator, lambda: chain.from_iterable(c.cells for c in columns))
        times_s = _times_s(columns, lines, numbers, warnings)
        first_rows = {time: row for row, time in reversed(list(enumerate(times_s)))}
        if repeated := len(times_s) - len(first_rows):
            line = next(lines[row] for row, time in enumerate(times_s) if first_rows[time] != row)
            if repeated > max(_CHANGES_OF_CLOCK * len(times_s), len(times_s) >= 24):
                raise InputError(f"line {line}: its time is repeated; keep the rows of one region")
            warnings.append(f"left out {counted(repeated, 'repeated time')}, from line {line}")
        order = [first_rows[time] for time in sorted(first_rows)]
        numeric = [c for c in columns if any(map(_NUMBER.fullmatch, c.given[:50]))]
        forecasts = [c for c in numeric if re.search("(?i)forecast", c.title)]
        chosen = _named(column, numeric) if column else _the_signal(numeric, forecasts)
        forecasts = [c for c in forecasts if c is not chosen and len(numeric) == 2]
        forecasts = [_named(forecast_column, numeric)] if forecast_column else forecasts
        while order and chosen.cells[order[-1]].lower() in _MISSING:  # not measured yet
            order.pop()
        values, *forecast = (
            _values(c, order, lines, numbers, warnings) for c in (chosen, *forecasts)
        )
    warn_about(path, warnings)
    since_s = tuple(times_s[row] - times_s[order[0]] for row in order)
    return Series(since_s, values, forecast[0] if forecast else ())


def _columns(file: TextFile, warnings: list[str]) -> tuple[str, list[int], list[_Column]]:
    """The header is above the first line with a time or a number, or above a line of units."""
    lines = [line for _, block in file.blocks() for line in io.StringIO(block)]
    if is_workbook(file.path):
        lines = next((rows for _, rows in read_sheets(file.path)), [])
    filled = [at for at, line in enumerate(lines[: MAX_TITLE_LINES + 2]) if line.strip(' ,;\t"\n')]
    for header, first in (*pairwise(filled), *zip(filled, filled[2:], strict=False)):
        separator = max(SEPARATORS[::-1], key=lambda each: len(split_line(lines[header], each)))
        titles, cells = (
            [c.strip() for c in split_line(lines[k], separator)] for k in (header, first)
        )
        is_data = [bool(_NUMBER.fullmatch(cell)) or _is_moment(cell) for cell in cells]
        if sum(map(bool, titles)) > 1 and any(is_data) and not any(map(_NUMBER.fullmatch, titles)):
            break
    else:
        raise InputError("needs a header, and below it a column of times and one of values")
    warnings += title_warnings(lines[:header])
    if units := split_line("".join(lines[header + 1 : first]).strip("\n"), separator):
        titles = [" ".join(pair).strip() for pair in zip_longest(titles, units, fillvalue="")]
    rows = {
        k: row for k, row in read_rows(lines[first:], separator, first + 1) if not is_blank(row)
    }
    usual = Counter(map(len, rows.values())).most_common(1)[0][0]
    for line, row in rows.items():
        if not is_blank(row[len(titles) :]) or len(row) > max(usual, len(titles) + 1):
            raise InputError(f"line {line}: {len(row)} cells under a header of {len(titles)}")
    return (
        separator,
        list(rows),
        [
            _Column(title, [row[at].strip() if at < len(row) else "" for row in rows.values()])
            for at, title in enumerate(titles)
        ],
    )


def _is_moment(cell: str) -> bool:
    return (is_date(cell) and any(map(str.isdigit, cell))) or is_time_of_day(cell)


def _times_s(
    columns: list[_Column], lines: Sequence[int], numbers: Numbers, warnings: list[str]
) -> list[float]:
    """Take the times out of `columns`. Of a period such as `00:00 - 01:00`, its start counts."""
    starts = [[re.split(" [-\u2013] ", cell)[0] for cell in each.cells] for each in columns]
    moments = [at for at, cells in enumerate(starts) if _is_moment(cells[0])]
    titles = [_TIME_TITLE.fullmatch(each.title) for each in columns]
    units = {at: m[1].lower() for at, m in enumerate(titles) if m and m[0]}
    found = moments or [at for at, unit in units.items() if unit in ("", *TIME_UNITS)][:1]
    if not found:
        raise InputError("no column holds dates or times, or has a title such as time_s or hour")
    cells = starts[found[0]]
    clock = next((starts[at] for at in found[1:] if is_time_of_day(starts[at][0])), None)
    if clock and is_date(cells[0]) and ":" not in cells[0]:
        cells = [f"{day} {time}" for day, time in zip(cells, clock, strict=True)]
    for line in (line for line, cell in zip(lines, cells, strict=True) if not cell.strip()):
        raise InputError(f"line {line}: the time is empty")
    unit = "" if moments else units[found[0]]
    read = read_moments(dict(zip(cells, lines, strict=True)), numbers, "time", unit)
    warnings += read.warnings
    columns[:] = [each for at, each in enumerate(columns) if at not in found]
    return [read.seconds[cell] for cell in cells]


def _named(name: str, numeric: Sequence[_Column]) -> _Column:
    """A part of the title will do."""
    exact = [each for each in numeric if each.title.casefold() == name.casefold()]
    found = exact or [each for each in numeric if name.casefold() in each.title.casefold()]
    if len(found) != 1:
        raise InputError(unknown_name("column", name, [each.title for each in numeric]))
    return found[0]


def _the_signal(numeric: Sequence[_Column], forecasts: Sequence[_Column]) -> _Column:
    measured = [each for each in numeric if each not in forecasts] or numeric
    likely = [each for each in measured if _SIGNAL_TITLE.search(each.title)] or measured
    if not likely:
        raise InputError("no column beside the times holds numbers")
    if len(likely) > 1:
        titles = ", ".join(quoted(each.title) for each in likely[:8])
        raise InputError(f"the signal could be any of {titles}; name its `column`")
    return likely[0]


def _values(
    column: _Column,
    order: Sequence[int],
    lines: Sequence[int],
    numbers: Numbers,
    warnings: list[str],
) -> tuple[float, ...]:
    known: dict[int, float] = {}
    scale = 1000 if re.search(r"(?i)(?<![a-z])mwh", column.title) else 1
    for row in order:
        if (cell := column.cells[row]).lower() not in _MISSING:
            with located(f"line {lines[row]}"):
                known[row] = numbers.parse(cell, quoted(column.title)) / scale
    if not known:
        raise InputError(f"the column {quoted(column.title)} has no values")
    if gaps := [lines[row] for row in order if row not in known]:
        what = f"{quoted(column.title)} lacks {counted(len(gaps), 'value')}, from line {gaps[0]}"
        warnings.append(f"{what}; the one before holds")
    latest = next(iter(known.values()))
    return tuple([latest := known.get(row, latest) for row in order])
