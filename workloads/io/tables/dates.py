"""Dates and times of day, in the spellings of spreadsheets, programs and grid operators."""

import re
import warnings
from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import partial
from itertools import pairwise

from workloads.io.errors import InputError, located, quoted

HOUR_S, DAY_S = 3600, 86_400

_TIME_OF_DAY = re.compile(
    r"(?i)([0-9]{1,2})(?::([0-5][0-9])(?::([0-5][0-9](?:[.,][0-9]+)?))?)? *(?:([ap])\.?m\.?)?"
)
_DATE = re.compile(
    r"(?i)\b[0-9]{4}([-/.])[0-9]{1,2}\1[0-9]{1,2}|\b[0-9]{1,2}([-/.])[0-9]{1,2}\2(?:[0-9]{2}){1,2}\b"
    r"|\b[0-9]{8}[T ][0-9]|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
)
_COMPACT = re.compile(
    r"((?:199|20[0-9])[0-9](?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01]))"
    r"((?:[01][0-9]|2[0-4])(?:[0-5][0-9]){0,2})?(?:\.0+)?"
)
_DAY_AND_MONTH = re.compile(r"(?<![-/.0-9])([0-9]{1,2})[-/]([0-9]{1,2})[-/]")
_END_OF_DAY = re.compile(r"(?<=[ T])24(?=:?00)")
# Hours ahead of UTC. Only the differences within a column count, so China's CST does no harm.
_ZONES = {"WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2}
_ZONES |= {"EEST": 3, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6}
_ZONES |= {"PST": -8, "PDT": -7, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "GMT": 0}
_ZONE_NAME = re.compile(rf" *\(?\b({'|'.join(_ZONES)})\)?$")


def is_date(cell: str) -> bool:
    return bool(_DATE.search(cell))


def is_compact_date(cell: str) -> bool:
    """Whether digits such as 20250301 or 202503011430 could be a date."""
    return bool(_COMPACT.fullmatch(cell))


def is_time_of_day(cell: str) -> bool:
    return bool(_TIME_OF_DAY.fullmatch(cell)) and not cell.isdecimal()


def since_midnight(cell: str) -> float:
    match = _TIME_OF_DAY.fullmatch(cell)
    assert match
    hours, minutes, seconds, half = match.groups("0")
    if half != "0" and not 1 <= int(hours) <= 12:
        raise InputError(f"{quoted(cell)} is no time of day")
    hour = int(hours) if half == "0" else int(hours) % 12 + 12 * (half.lower() == "p")
    return hour * HOUR_S + int(minutes) * 60 + float(seconds.replace(",", "."))


def read_dates(lines: Mapping[str, int], what: str) -> dict[str, datetime]:
    """Read cells, each given with its line. Where `01/02/2025` could be either, all cells decide.

    They do so by a day above 12, or by following each other without a gap in only one reading.
    """
    # Some exports name the zone only around a change of clock, which then shows without the name.
    all_name_zones = all(map(_ZONE_NAME.search, lines))
    month_first: dict[str, datetime] = {}
    day_first: dict[str, datetime] = {}
    for cell, line in lines.items():
        text = _ZONE_NAME.sub(r" \1" if all_name_zones else "", cell[:80])
        with located(f"line {line}: {what} {quoted(cell)}"):
            month_first[cell], day_first[cell] = _readings(text)
            if bool(day_first[cell].tzinfo) != bool(next(iter(day_first.values())).tzinfo):
                raise InputError("all dates need a time zone, or none")
    pairs = (map(int, pair) for cell in lines for pair in _DAY_AND_MONTH.findall(cell))
    days_come_first = {first > 12 for first, second in pairs if max(first, second) > 12}
    if len(days_come_first) == 1:
        return day_first if days_come_first.pop() else month_first
    if len({day_first[cell] - month_first[cell] for cell in lines}) == 1:  # the gaps are the same
        return day_first
    if _has_gaps(month_first) != _has_gaps(day_first):
        return day_first if _has_gaps(month_first) else month_first
    cell = next(cell for cell in lines if month_first[cell] != day_first[cell])
    raise InputError(
        f"line {lines[cell]}: {what} {quoted(cell)} could be {month_first[cell]:%d %B} or "
        f"{day_first[cell]:%d %B}; write dates as YYYY-MM-DD"
    )


def _has_gaps(dates: Mapping[str, datetime]) -> bool:
    """Months differ in length, and a change of clock skips an hour. Neither is a gap."""
    steps = [later - earlier for earlier, later in pairwise(sorted(set(dates.values())))]
    return bool(steps) and max(steps) > 1.2 * min(steps) + timedelta(hours=1)


def _readings(text: str) -> tuple[datetime, datetime]:
    """With the month first, and with the day."""
    from dateutil import parser  # slow to import

    if compact := _COMPACT.fullmatch(text):
        text = f"{compact[1]}T{compact[2] or '':0<6}"
    if not is_date(text):
        raise InputError("has no date, but others in its column do")
    text = re.sub(r"(UTC|GMT)(?=[-+])", "", text)  # dateutil reads UTC+2 as POSIX does: -2
    text, days = _END_OF_DAY.subn("00", text)
    zones = {name: hours * HOUR_S for name, hours in _ZONES.items()}
    parse = partial(parser.parse, text, default=datetime(2000, 1, 1), tzinfos=zones)
    try:
        with warnings.catch_warnings(action="error"):  # such as a time zone that it does not know
            if re.search(r"[0-9]{4}[-/.][0-9]|[0-9]{8}[T ]", text[:16]):
                one = other = parse(yearfirst=True)
            else:
                is_dotted = bool(re.search(r"[0-9]\.[0-9]{1,2}\.[0-9]", text))
                one, other = parse(dayfirst=is_dotted), parse(dayfirst=True)
            return one + timedelta(days), other + timedelta(days)
    except (ValueError, OverflowError, Warning):
        raise InputError("is no date and time like 2025-03-31 14:30:00+02:00") from None
