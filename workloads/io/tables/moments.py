"""A column of moments, typed as seconds, as times of day, or as dates with times."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import pairwise

from workloads.io.errors import InputError, located, quoted
from workloads.io.tables.numbers import Numbers
from workloads.io.tables.quantities import CLOCK_UNITS, parse_seconds

_TIME_OF_DAY = re.compile(
    r"(?i)([0-9]{1,2})(?::([0-5][0-9])(?::([0-5][0-9](?:[.,][0-9]+)?))?)? *(?:([ap])\.?m\.?)?"
)
_DATE = re.compile(
    r"(?i)\b[0-9]{4}([-/.])[0-9]{1,2}\1[0-9]{1,2}|\b[0-9]{1,2}([-/.])[0-9]{1,2}\2(?:[0-9]{2}){1,2}\b"
    r"|\b[0-9]{8}T[0-9]|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
)
_DAY_AND_MONTH = re.compile(r"(?<![-/.0-9])([0-9]{1,2})[-/]([0-9]{1,2})[-/]")
_SERIAL_DAYS = 36_526, 55_000  # how spreadsheets count the days from 2000 to 2050
_UNIX_TIMES_FROM_S = 1e9  # September 2001


@dataclass
class Moments:
    """`seconds` has the time of each cell. Only dates move, to start at 0, as `notes` then say."""

    seconds: dict[str, float]
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def is_date(cell: str) -> bool:
    return bool(_DATE.search(cell))


def is_time_of_day(cell: str) -> bool:
    return bool(_TIME_OF_DAY.fullmatch(cell)) and not cell.isdecimal()


def read_moments(lines: Mapping[str, int], numbers: Numbers, what: str, unit: str) -> Moments:
    """Read the cells of a column, each given with its first line."""
    if any(map(is_date, lines)):
        return _dates(lines, what)
    moments = Moments({})
    clock_times = []
    for cell, line in lines.items():
        with located(f"line {line}"):
            if is_time_of_day(cell) and unit not in CLOCK_UNITS:
                clock_times.append(seconds := _since_midnight(cell))
            else:
                seconds = parse_seconds(numbers, cell, what, unit)
        moments.seconds[cell] = seconds
    if clock_times:
        moments.notes.append(f"an {what} that is a time of day counts from midnight")
    if any(earlier - later > 12 * 3600 for earlier, later in pairwise(clock_times)):
        moments.warnings.append("all times of day are on one day; add dates if they pass midnight")
    first, last = (pick(moments.seconds.values(), default=0) for pick in (min, max))
    are_serial = _SERIAL_DAYS[0] < first < last < min(first + 366, _SERIAL_DAYS[1])
    if are_serial and not clock_times and not unit:
        moments.warnings.append(
            f"every {what} is read as seconds; if they are a spreadsheet's dates, format them so"
        )
    if _UNIX_TIMES_FROM_S <= first < 2**32:
        moments.seconds = {cell: round(at - first, 6) for cell, at in moments.seconds.items()}
        moments.notes.append(
            f"these are Unix times; time 0 is {datetime.fromtimestamp(first, UTC)}"
        )
    return moments


def _since_midnight(cell: str) -> float:
    match = _TIME_OF_DAY.fullmatch(cell)
    assert match
    hours, minutes, seconds, half = match.groups("0")
    if half != "0" and not 1 <= int(hours) <= 12:
        raise InputError(f"{quoted(cell)} is no time of day")
    hour = int(hours) if half == "0" else int(hours) % 12 + 12 * (half.lower() == "p")
    return hour * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))


def _dates(lines: Mapping[str, int], what: str) -> Moments:
    """Where `01/02/2025` could be either day, the column's other dates decide."""
    readings: list[dict[str, datetime]] = [{}, {}]  # with the month first, and the day
    for cell, line in lines.items():
        with located(f"line {line}"):
            month_first, day_first = _readings(cell, what)
            readings[0][cell], readings[1][cell] = month_first, day_first
            if bool(month_first.tzinfo) != bool(next(iter(readings[0].values())).tzinfo):
                raise InputError(f"{what} {quoted(cell)}: all dates need a time zone, or none")
    pairs = (map(int, pair) for cell in lines for pair in _DAY_AND_MONTH.findall(cell))
    days_first = {first > 12 for first, second in pairs if max(first, second) > 12}
    if len(days_first) == 1:
        readings = [readings[days_first.pop()]]
    first_at = min(readings[0].values())
    since = [_since_first(reading) for reading in readings]
    if since[0] != since[-1]:
        cell = next(cell for cell in lines if readings[0][cell] != readings[1][cell])
        raise InputError(
            f"line {lines[cell]}: {what} {quoted(cell)} could be {readings[0][cell]:%d %B} or "
            f"{readings[1][cell]:%d %B}; write dates as YYYY-MM-DD"
        )
    origin = next(cell for cell in lines if readings[0][cell] == first_at)
    return Moments(since[0], [f"time 0 is the first {what}, {origin}"])


def _since_first(dates: Mapping[str, datetime]) -> dict[str, float]:
    first = min(dates.values())
    return {cell: (at - first) / timedelta(seconds=1) for cell, at in dates.items()}


def _readings(cell: str, what: str) -> tuple[datetime, datetime]:
    from dateutil import parser  # slow to import

    if not is_date(cell):
        raise InputError(f"{what} {quoted(cell)} has no date, but others in its column do")
    text = re.sub(r"(UTC|GMT)(?=[-+])", "", cell[:80])  # dateutil reads UTC+2 as POSIX does: -2
    parse = partial(parser.parse, text, default=datetime(2000, 1, 1))
    try:
        with warnings.catch_warnings(action="error"):  # such as a time zone that it does not know
            if re.search(r"[0-9]{4}[-/.][0-9]|[0-9]{8}T", cell[:16]):
                return parse(yearfirst=True), parse(yearfirst=True)
            is_dotted = bool(re.search(r"[0-9]\.[0-9]{1,2}\.[0-9]", cell))
            both = parse(dayfirst=is_dotted), parse(dayfirst=True)
    except (ValueError, OverflowError, Warning):
        raise InputError(
            f"{what} {quoted(cell)} is no date and time like 2025-03-31 14:30:00+02:00"
        ) from None
    return both
