"""A column of moments: dates, Unix times, a spreadsheet's days, times of day, or seconds."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import accumulate, pairwise
from typing import NamedTuple

from workloads.io.errors import InputError, located, quoted
from workloads.io.tables.dates import (
    DAY_S,
    is_compact_date,
    is_date,
    is_time_of_day,
    read_dates,
    since_midnight,
)
from workloads.io.tables.numbers import Numbers
from workloads.io.tables.quantities import CLOCK_UNITS, TIME_UNITS, parse_seconds

_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_SPREADSHEET_DAYS = 36_526, 55_000  # the years from 2000 to 2050
_LONGEST_SPAN_DAYS = 5 * 366
_UNIX_SECONDS = 1e9, 2**32  # the years from 2001 to 2106


class Moments(NamedTuple):
    """`seconds` has each row's time. Dates count from the first of them, which is `origin`."""

    seconds: list[float]
    origin: datetime | None = None
    are_times_of_day: bool = False


def read_moments(
    cells: Sequence[str], lines: Sequence[int], numbers: Numbers, what: str, unit: str
) -> Moments:
    """Read a column from top to bottom. `unit` is that of its title, if any."""
    first_lines: dict[str, int] = {}
    for cell, line in zip(cells, lines, strict=True):
        if not cell:
            raise InputError(f"line {line}: {what} is empty")
        first_lines.setdefault(cell, line)
    if not cells:
        return Moments([])
    if any(map(is_date, first_lines)) or all(map(is_compact_date, first_lines)):
        dates = read_dates(first_lines, what)
        origin = min(dates.values())
        return Moments([(dates[cell] - origin).total_seconds() for cell in cells], origin)

    times_of_day = set() if unit in CLOCK_UNITS else set(filter(is_time_of_day, first_lines))
    by_cell = {}
    for cell, line in first_lines.items():
        with located(f"line {line}"):
            if cell in times_of_day:
                by_cell[cell] = since_midnight(cell)
            else:
                by_cell[cell] = parse_seconds(numbers, cell, what, unit)
    seconds = [by_cell[cell] for cell in cells]
    if times_of_day or (CLOCK_UNITS.get(unit) == 60 and max(seconds) <= DAY_S):
        return Moments(seconds, are_times_of_day=True)
    first, last = min(seconds), max(seconds)
    if TIME_UNITS.get(unit) == DAY_S and _are_spreadsheet_days(first / DAY_S, last / DAY_S):
        since = [round(at - first, 3) for at in seconds]
        return Moments(since, _SPREADSHEET_EPOCH + timedelta(seconds=round(first)))
    if not unit and first < last and _are_spreadsheet_days(first, last):
        raise InputError(
            f"line {lines[0]}: {what} {quoted(cells[0])} could be seconds, or a spreadsheet's date "
            f"in days; call the column '{what} (s)' or '{what} (days)'"
        )
    for per_second in (1, 1e3, 1e6, 1e9):
        if _UNIX_SECONDS[0] <= first / per_second < _UNIX_SECONDS[1]:
            since = [round((at - first) / per_second, 6) for at in seconds]
            return Moments(since, datetime.fromtimestamp(first / per_second, UTC))
    return Moments(seconds)


def _are_spreadsheet_days(first: float, last: float) -> bool:
    earliest, latest = _SPREADSHEET_DAYS
    return earliest < first and last < min(first + _LONGEST_SPAN_DAYS, latest)


def across_midnight(seconds: Sequence[float], lines: Sequence[int]) -> list[float]:
    """Move times of day to the next day where they fall back by half a day or more."""
    falls = [earlier - later >= DAY_S / 2 for earlier, later in pairwise(seconds)]
    days = accumulate(falls, initial=0)
    in_turn = [at + day * DAY_S for at, day in zip(seconds, days, strict=True)]
    is_in_order = in_turn == sorted(in_turn)
    one_night = [at + DAY_S if at < DAY_S / 2 else at for at in seconds]
    night_s = max(one_night) - min(one_night)
    if not any(falls):
        # Rows such as 00:15 and 23:30 may span the day, or be one night's in any order.
        if max(seconds) - min(seconds) < DAY_S / 2 or night_s > DAY_S / 4:
            return in_turn
    elif night_s < DAY_S / 2 and not (is_in_order and in_turn[-1] - in_turn[0] < DAY_S):
        return one_night
    elif is_in_order:
        return in_turn
    raise InputError(
        f"line {lines[seconds.index(min(seconds))]}: this time may be on the next day, past "
        "midnight; add dates, or put a night's rows in the order of time"
    )
