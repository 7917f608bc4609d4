"""Numbers as spreadsheets write them, with either decimal mark and with thousands grouped."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cached_property
from math import isfinite

from workloads.io.errors import InputError, quoted


class AmbiguousNumberError(InputError):
    """A number whose value depends on the decimal mark, which the table does not settle."""


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{group} '\u2019][0-9]{{3}})+"
    return re.compile(
        rf"[+-]?(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def _readings(cell: str) -> dict[str, float]:
    """Return the cell's value under each decimal mark that it can be read with."""
    if cell.isascii():
        text = cell.strip()
    elif any(map(str.isdigit, cell)) and all(char.isdecimal() for char in cell if char.isnumeric()):
        text = unicodedata.normalize("NFKC", cell).strip().replace("\u2212", "-")
    else:  # the normal form would make 10² into 102
        return {}
    return {
        mark: float(re.sub(rf"[^-+0-9eE{mark}]", "", text).replace(",", "."))
        for mark, pattern in _PATTERNS.items()
        if pattern.fullmatch(text)
    }


class Numbers:
    """Reads the numbers of one table. Where `1.200` could be either, its other cells decide."""

    def __init__(self, separator: str, cells: Callable[[], Iterable[str]]) -> None:
        self._separator = separator
        self._cells = cells

    @cached_property
    def _proven_marks(self) -> set[str]:
        readings = map(_readings, set(self._cells()))
        return {mark for reading in readings if len(reading) == 1 for mark in reading}

    def parse(self, cell: str, what: str, *, whole: bool = False) -> float:
        readings = _readings(cell)
        values = set(readings.values())
        if not values or not all(map(isfinite, values)):
            raise InputError(
                f"{what} must be a number, not {quoted(cell)}" if cell else f"{what} is empty"
            )
        if whole:
            values = {value for value in values if value.is_integer()}
            if not values:
                raise InputError(f"{what} must be a whole number, not {quoted(cell)}")
        if len(values) == 1:
            return values.pop()
        marks = self._proven_marks
        if not marks and "." in cell and self._separator != ";" and not whole:
            marks = {"."}
        if len(marks) != 1:
            raise AmbiguousNumberError(
                f"{what} {quoted(cell)} could be {min(values):g} or {max(values):.0f}; write it "
                "without a thousands separator, or with other than three decimals"
            )
        return readings[next(iter(marks))]
