"""When each row of a time series begins, across days and changes of clock."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from workloads.io.errors import InputError, located
from workloads.io.tables.dates import DAY_S, HOUR_S, is_date, is_time_of_day, since_midnight
from workloads.io.tables.moments import Moments, across_midnight, read_moments
from workloads.io.tables.numbers import Numbers
from workloads.io.tables.quantities import TIME_UNITS

_TIME_WORDS = {"time", "timestamp", "date", "datetime", "at", "t", "ts", "epoch", "unix", "utc"}
_HOUR_OF_DAY = re.compile(r"(?i)(?:[a-z]+[ _]?)?(?:hour|hr)(?:[ _]?(?:end|begin|start|of).*)?|he")
_ENDING = re.compile(r"(?i)end|^he$")
_REST_OF_PERIOD = re.compile(r"(?: [-\u2013] |(?:(?<=^\d:\d\d)|(?<=^\d\d:\d\d))[-\u2013]).*")
_MONTHS_OF_CLOCK_CHANGES = (3, 4, 9, 10, 11)


class Column(NamedTuple):
    title: str
    cells: list[str]


class Times(NamedTuple):
    """`columns` are all that hold times. The `seconds` of a daily series count from midnight."""

    seconds: list[float]
    columns: list[Column]
    is_daily: bool = False


def is_moment(cell: str) -> bool:
    return (is_date(cell) and any(map(str.isdigit, cell))) or is_time_of_day(cell)


def read_times(columns: Sequence[Column], lines: Sequence[int], numbers: Numbers) -> Times:
    """The times are in one column, or in a date beside a time of day or an hour."""
    clocks = [column for column in columns if _holds_times_of_day(column)]
    others = [column for column in columns if column not in clocks and _holds_times(column)]
    others.sort(key=lambda c: (not is_moment(c.cells[0]), "utc" not in c.title.lower()))
    clocks.sort(key=lambda column: bool(_ENDING.search(column.title)))
    found = clocks + others
    if not found:
        raise InputError("no column holds dates or times, or has a title such as time_s or hour")
    if not others:
        seconds = _times_of_day(clocks[0], lines, numbers)
        if (
            0 <= min(seconds) < DAY_S
            and max(seconds) <= DAY_S
            and len(set(seconds)) == len(seconds)
        ):
            return Times(seconds, found, is_daily=True)
        if seconds[0] == seconds[-1] and len(set(seconds)) == len(seconds) - 1 > 1:
            return Times([*seconds[:-1], DAY_S], found, is_daily=True)  # it closes the circle
        return Times(across_midnight(seconds, lines), found)
    seconds, origin, _ = _moments(others[0], lines, numbers)
    if not origin and 0 < max(seconds) < 1 and not TIME_UNITS.keys() & _words(others[0]):
        # A spreadsheet keeps a time of day as a share of the day.
        return Times([float(round(share * DAY_S)) for share in seconds], found, is_daily=True)
    if clocks and origin and not any(at % DAY_S for at in seconds):
        in_day = _times_of_day(clocks[0], lines, numbers)
        seconds = [day + at for day, at in zip(seconds, in_day, strict=True)]
    if origin and not origin.tzinfo and "utc" not in others[0].title.lower():
        seconds = _without_clock_changes(seconds, origin)
    return Times(seconds, found)


def _starts(column: Column) -> list[str]:
    """Of a period such as `00:00 - 01:00` or `00:00-01:00`, its start counts."""
    return [_REST_OF_PERIOD.sub("", cell) for cell in column.cells]


def _words(column: Column) -> list[str]:
    return [word for word in re.findall(r"[a-z]+", column.title.lower()) if word != "in"]


def _holds_times(column: Column) -> bool:
    words = _words(column)
    is_titled = bool(words) and all(word in _TIME_WORDS or word in TIME_UNITS for word in words)
    return is_titled or is_moment(column.cells[0])


def _holds_times_of_day(column: Column) -> bool:
    first = _REST_OF_PERIOD.sub("", column.cells[0])
    is_hour = _HOUR_OF_DAY.fullmatch(column.title) and re.fullmatch(r"\d\d?([.,]\d+)?", first)
    return is_time_of_day(first) or bool(is_hour and "per" not in _words(column))


def _moments(column: Column, lines: Sequence[int], numbers: Numbers) -> Moments:
    unit = next((word for word in _words(column) if word in TIME_UNITS), "")
    if not unit and re.fullmatch(r"[345]\d{4}([.,]\d*)?", column.cells[0]):
        unit = "days"  # as seconds, a series would not begin there
    return read_moments(_starts(column), lines, numbers, "time", unit)


def _times_of_day(column: Column, lines: Sequence[int], numbers: Numbers) -> list[float]:
    seconds = []
    for cell, line in zip(_starts(column), lines, strict=True):
        with located(f"line {line}"):
            if is_time_of_day(cell):
                seconds.append(since_midnight(cell))
            else:
                seconds.append(numbers.parse(cell, "the hour") * HOUR_S)
    # American operators count the hours of a day from 1 to 24, each by its end.
    from_1_to_24 = min(seconds) == HOUR_S and max(seconds) >= DAY_S
    if from_1_to_24 or (_ENDING.search(column.title) and min(seconds) >= HOUR_S):
        return [at - HOUR_S for at in seconds]
    return seconds


def _without_clock_changes(seconds: Sequence[float], origin: datetime) -> list[float]:
    """Turn local times into elapsed ones. Clocks change by an hour, in a night to a Sunday."""
    counts = Counter(seconds)

    def could_change(at: float) -> bool:
        local = origin + timedelta(seconds=at + HOUR_S)
        is_night = local.weekday() == 6 and local.hour <= 4
        is_hour_25 = (local.weekday(), local.hour) == (0, 1) and counts[at] == 2  # of the Sunday
        return (is_night or is_hour_25) and local.month in _MONTHS_OF_CLOCK_CHANGES

    times = sorted(counts)
    step = min((later - earlier for earlier, later in pairwise(times)), default=0.0)
    elapsed: dict[float, list[float]] = {}
    shift, repeated_until = 0.0, None
    for earlier, at in pairwise([times[0], *times]):
        if repeated_until is not None and at >= repeated_until:
            shift, repeated_until = shift + HOUR_S, None
        if step <= HOUR_S and at - earlier == step + HOUR_S and could_change(at - HOUR_S):
            shift -= HOUR_S
        elapsed[at] = [at + shift] * counts[at]
        if counts[at] == 2 and step <= HOUR_S and could_change(at):
            repeated_until = at + HOUR_S if repeated_until is None else repeated_until
            elapsed[at][0 if seconds[0] <= seconds[-1] else 1] += HOUR_S
    return [elapsed[at].pop() for at in seconds]
