"""Durations and sizes with their units, as people type them and as other tools print them."""

import re
from collections.abc import Mapping
from unicodedata import normalize

from workloads.io.errors import InputError, quoted
from workloads.io.tables.numbers import AmbiguousNumberError, Numbers

TIME_UNITS = {
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("", "s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0),
    **dict.fromkeys(("d", "day", "days"), 86400.0),
}
# A title may also say how its clock times are written. Each has the seconds of its last field.
CLOCK_UNITS = {"hhmmss": 1.0, "hmmss": 1.0, "mmss": 1.0, "hhmm": 60.0, "hmm": 60.0}
SIZE_UNITS = {
    **dict.fromkeys(("", "b", "byte", "bytes"), 1.0),
    **{f"{prefix}b": 1000.0**power for power, prefix in enumerate("kmgt", 1)},
    **{f"{prefix}ib": 1024.0**power for power, prefix in enumerate("kmgt", 1)},
}
_TERM = re.compile(r"([-+]?[0-9.,][0-9.,' ]{0,30}+)([a-z]++)\.?,? *+")
# Python, pandas and Slurm put the days first: `1 day, 2:03:04` or `1-02:03:04`.
_CLOCK = re.compile(
    r"(?:([0-9]{1,5})(?: days?,? |-))?([0-9]{1,6}):([0-5][0-9])(?::([0-5][0-9]))?([.,][0-9]+)?"
)
_ISO_8601 = re.compile(r"p((?:[0-9]+d)?)(?:t([0-9.,hms]+))?")


def parse_seconds(numbers: Numbers, cell: str, what: str, unit: str = "") -> float:
    """Read `90`, `1.5 min`, `1m 30s`, `0:01:30` or `PT1M30S`. A bare number is in `unit`."""
    text = normalize("NFKC", cell).casefold()
    if clock := _CLOCK.fullmatch(text):
        days, first, second, third, fraction = clock.groups("")
        if third:
            rest = int(first) * 3600 + int(second) * 60 + int(third)
        elif unit in ("mmss", "hhmm", "hmm") or fraction:
            rest = (int(first) * 60 + int(second)) * (1 if fraction else int(CLOCK_UNITS[unit]))
        else:
            raise InputError(
                f"{what} {quoted(cell)} could be hours and minutes, or minutes and seconds; "
                f"write it as H:MM:SS, or call the column '{what} (mm:ss)' or '{what} (hh:mm)'"
            )
        return int(days or 0) * 86400 + rest + float("0." + fraction[1:])
    if iso := _ISO_8601.fullmatch(text):
        text = "".join(iso.groups(""))
    scale = (TIME_UNITS | CLOCK_UNITS)[unit]
    return _amount(numbers, cell, text, what, scale, TIME_UNITS, "90, 1.5 min or 0:01:30")


def parse_bytes(numbers: Numbers, cell: str, what: str, unit: str = "") -> float:
    text = normalize("NFKC", cell).casefold()
    return _amount(numbers, cell, text, what, SIZE_UNITS[unit], SIZE_UNITS, "1500 or 1.5 MB")


def _amount(
    numbers: Numbers,
    cell: str,
    text: str,
    what: str,
    scale: float,
    units: Mapping[str, float],
    examples: str,
) -> float:
    terms = _TERM.findall(text) if len(text) < 80 and not _TERM.sub("", text) else []
    try:
        if terms and all(unit in units for _, unit in terms):
            return sum(numbers.parse(number, what) * units[unit] for number, unit in terms)
        return numbers.parse(cell, what) * scale
    except InputError as error:
        if isinstance(error, AmbiguousNumberError) or not cell:
            raise
        raise InputError(f"{error}; write it like {examples}") from None
