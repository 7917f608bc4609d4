"""A time series as grid operators publish it. Titles vary, so columns are found by their cells."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise, zip_longest
from pathlib import Path
from statistics import median
from typing import NamedTuple

from workloads.io.errors import InputError, counted, located, quoted, unknown_name, warn_about
from workloads.io.tables.dates import DAY_S
from workloads.io.tables.numbers import Numbers
from workloads.io.tables.series_times import Column, is_moment, read_times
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
_SIGNAL_TITLE = re.compile(r"(?i)intensit|co[2\u2082]|price|lmp|moer|[/ ][km]wh|^actual|^value")
_PRICE_TITLE = re.compile(r"(?i)pri[cjx]|pre[ciz][isoz]|spot|lmp|rrp|cost|tarif|eur|usd|gbp|[$€£]")
_ENERGY_UNIT = re.compile(r"(?i)([km])w ?h")
_HIGHEST_PRICE_PER_KWH = 2  # above it, a price could be in cents, or per MWh


class Series(NamedTuple):
    """Times start at 0. Amounts per MWh have become amounts per kWh."""

    times_s: tuple[float, ...]
    values: tuple[float, ...]
    forecast: tuple[float, ...]
    period_s: float | None


def read_series(
    path: Path, column: str | None, forecast_column: str | None, unit: str | None
) -> Series:
    with located(path):
        separator, above, lines, columns = _columns(TextFile(path))
        warnings = title_warnings(above)
        numbers = Numbers(separator, lambda: chain.from_iterable(c.cells for c in columns))
        times = read_times(columns, lines, numbers)
        numeric = [c for c in columns if c not in times.columns and _holds_numbers(c)]
        forecasts = [c for c in numeric if re.search("(?i)forecast", c.title)]
        chosen = _named(column, numeric) if column else _the_signal(numeric, forecasts)
        forecasts = [c for c in forecasts if c is not chosen and len(numeric) == 2]
        forecasts = [_named(forecast_column, numeric)] if forecast_column else forecasts
        rows = _rows_by_time(times.seconds, chosen, lines)
        if times.is_daily:
            rows.pop(DAY_S, None)
            rows = {0.0: rows[max(rows)]} | rows  # the evening's last value holds over midnight
        while len(rows) > 1 and chosen.cells[next(reversed(rows.values()))].lower() in _MISSING:
            rows.popitem()  # not measured yet
        series = []
        for each in (chosen, *forecasts):
            values = _values(each, list(rows.values()), lines, numbers, warnings)
            beside = [c.cells[0] for c in columns if c not in numeric]
            kwh = _kwh_per_unit(each.title, values, unit, [chosen.title, *beside, *above])
            series.append(tuple(value / kwh for value in values))
    warn_about(path, warnings)
    first_s = min(rows)
    times_s = tuple(round(at - first_s, 6) for at in rows)
    return Series(
        times_s, series[0], series[1] if forecasts else (), DAY_S if times.is_daily else None
    )


def _holds_numbers(column: Column) -> bool:
    given = [cell for cell in column.cells if cell.lower() not in _MISSING]
    return any(map(_NUMBER.fullmatch, given[:50]))


def _rows_by_time(
    times_s: Sequence[float], column: Column, lines: Sequence[int]
) -> dict[float, int]:
    """In the order of time. Exports that were joined may repeat a row."""
    rows: dict[float, int] = {}
    for row, at in enumerate(times_s):
        first = rows.setdefault(at, row)
        if column.cells[row] != column.cells[first] and column.cells[row].lower() not in _MISSING:
            raise InputError(
                f"line {lines[row]}: its time is repeated from line {lines[first]}, with another "
                "value; keep the rows of one region"
            )
    return dict(sorted(rows.items()))


def _kwh_per_unit(
    title: str, values: Sequence[float], unit: str | None, other_texts: Sequence[str]
) -> int:
    for text in (unit or "", title, *other_texts):
        if stated := _ENERGY_UNIT.search(text):
            return 1000 if stated[1].lower() == "m" else 1
    if _PRICE_TITLE.search(title) and median(map(abs, values)) > _HIGHEST_PRICE_PER_KWH:
        raise InputError(
            f"{quoted(title)} could be a price per MWh or per kWh; put the unit into its title, or "
            'set signal.unit to "MWh" or "kWh"'
        )
    return 1


def _columns(file: TextFile) -> tuple[str, list[str], list[int], list[Column]]:
    """Return the separator, the lines above the header, each row's line number and the columns.

    The header is above the first line with a time or a number, or above a line of units.
    """
    lines = [line for _, block in file.blocks() for line in io.StringIO(block)]
    if is_workbook(file.path):
        lines = next((rows for _, rows in read_sheets(file.path)), [])
    filled = [at for at, line in enumerate(lines[: MAX_TITLE_LINES + 2]) if line.strip(' ,;\t"\n')]
    for header, first in (*pairwise(filled), *zip(filled, filled[2:], strict=False)):
        separator = max(SEPARATORS[::-1], key=lambda each: len(split_line(lines[header], each)))
        titles, cells = (
            [c.strip() for c in split_line(lines[k], separator)] for k in (header, first)
        )
        is_data = [bool(_NUMBER.fullmatch(cell)) or is_moment(cell) for cell in cells]
        if sum(map(bool, titles)) > 1 and any(is_data) and not any(map(_NUMBER.fullmatch, titles)):
            break
    else:
        raise InputError("needs a header, and below it a column of times and one of values")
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
        lines[:header],
        list(rows),
        [
            Column(title, [row[at].strip() if at < len(row) else "" for row in rows.values()])
            for at, title in enumerate(titles)
        ],
    )


def _named(name: str, numeric: Sequence[Column]) -> Column:
    """A part of the title will do."""
    exact = [each for each in numeric if each.title.casefold() == name.casefold()]
    found = exact or [each for each in numeric if name.casefold() in each.title.casefold()]
    if len(found) != 1:
        raise InputError(unknown_name("column", name, [each.title for each in numeric]))
    return found[0]


def _the_signal(numeric: Sequence[Column], forecasts: Sequence[Column]) -> Column:
    measured = [each for each in numeric if each not in forecasts] or numeric
    likely = [each for each in measured if _SIGNAL_TITLE.search(each.title)] or measured
    if not likely:
        raise InputError("no column beside the times holds numbers")
    if len(likely) > 1:
        titles = ", ".join(quoted(each.title) for each in likely[:8])
        raise InputError(f"the signal could be any of {titles}; name its `column`")
    return likely[0]


def _values(
    column: Column,
    order: Sequence[int],
    lines: Sequence[int],
    numbers: Numbers,
    warnings: list[str],
) -> tuple[float, ...]:
    known: dict[int, float] = {}
    for row in order:
        if (cell := column.cells[row]).lower() not in _MISSING:
            with located(f"line {lines[row]}"):
                known[row] = numbers.parse(cell, quoted(column.title))
    if not known:
        raise InputError(f"the column {quoted(column.title)} has no values")
    if gaps := [lines[row] for row in order if row not in known]:
        what = f"{quoted(column.title)} lacks {counted(len(gaps), 'value')}, from line {gaps[0]}"
        warnings.append(f"{what}; the one before holds")
    latest = next(iter(known.values()))
    return tuple([latest := known.get(row, latest) for row in order])
