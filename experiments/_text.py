"""Writing users' names and our numbers as text. No name takes effect as markup or a formula."""

import csv
import io
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import zip_longest
from math import floor, log10
from typing import NamedTuple

WIDTH = 80
_NARROWEST_TEXT = 22
_LONGEST_WHOLE_WORD = 36  # an application's id, which users copy
_REORDERING = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufffe\uffff")


def printable(text: str, keep: str = "") -> str:
    """Spell out control characters, which a terminal would obey and XML would reject."""
    if text.isprintable():
        return text
    return "".join(
        ascii(c)[1:-1]
        if c not in keep and (unicodedata.category(c) in ("Cc", "Cs") or c in _REORDERING)
        else c
        for c in text
    )


def shortened(text: str, most: int) -> str:
    """Cut out the middle, since paths differ at their ends."""
    return text if len(text) <= most else f"{text[: most // 3]}…{text[most // 3 - most + 1 :]}"


def number(value: float | None, digits: int = 4) -> str:
    """Round to about `digits` significant digits, without an exponent."""
    if value is None:
        return ""
    decimals = digits - 1 - floor(log10(abs(value))) if value else 0
    return f"{value:,.{min(max(decimals, 0), 6)}f}"


def csv_of(records: Sequence[Mapping[str, object]]) -> str:
    """The keys of the first record are the columns."""
    text = io.StringIO()
    rows: list[list[object]] = [list(records[0]), *(list(record.values()) for record in records)]
    csv.writer(text, lineterminator="\n").writerows(
        [inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()


def inert(cell: str) -> str:
    """Return a cell of a CSV that a spreadsheet takes as text."""
    cell = printable(cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def wrapped(text: str, width: int = WIDTH) -> str:
    """Break each line between words, but not inside `code`. A dash starts an item of a list."""
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    lines = []
    for line in printable(text, keep="\n").splitlines():
        wrapper.subsequent_indent = "  " if line.startswith("- ") else ""
        unbroken = re.sub(r"`[^`]{1,60}`", lambda code: code[0].replace(" ", "\0"), line)
        lines.append(wrapper.fill(unbroken).replace("\0", " "))
    return "\n".join(lines)


def aligned(rows: Sequence[Sequence[str]], left: Iterable[int] = (0,), width: float = WIDTH) -> str:
    """Lay out a table as plain text. Columns are set flush right, except those in `left`.

    To fit the width, those wrap. Columns that still have no room go on below, beside the first.
    """
    from rich.cells import cell_len

    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    texts = [column for column in set(left) if column < len(widths)]

    def room(columns: Iterable[int]) -> float:
        return width + 2 - sum(widths[column] + 2 for column in columns)

    def narrowest(column: int) -> int:
        words = (len(word) for row in cells for word in row[column].split())
        return max([_NARROWEST_TEXT, *(size for size in words if size <= _LONGEST_WHOLE_WORD)])

    least = {column: narrowest(column) for column in texts}
    while room(range(len(widths))) < 0 and (wide := [c for c in texts if widths[c] > least[c]]):
        widths[max(wide, key=widths.__getitem__)] -= 1
    parts = [[0]]
    for column in range(1, len(widths)):
        if len(parts[-1]) > 1 and room([*parts[-1], column]) < 0:
            parts.append([0])
        parts[-1].append(column)

    def padded(column: int, cell: str) -> str:
        padding = " " * (widths[column] - cell_len(cell))
        return cell + padding if column in texts else padding + cell

    def lines(row: Sequence[str], part: Sequence[int]) -> Iterable[str]:
        wrap = partial(textwrap.wrap, break_on_hyphens=False)
        pieces = (wrap(row[c], widths[c] or 1, subsequent_indent="" if c else "  ") for c in part)
        for line in list(zip_longest(*pieces, fillvalue="")) or [("",) * len(part)]:
            yield "  ".join(map(padded, part, line)).rstrip()

    def block(part: Sequence[int]) -> str:
        shown = (row for row in cells if part is parts[0] or any(row[c] for c in part[1:]))
        return "\n".join(line for row in shown for line in lines(row, part))

    return "\n\n".join(map(block, parts))


class Table(NamedTuple):
    """The first `heading_rows` name the columns, and those in `left` hold text."""

    rows: Sequence[Sequence[str]]
    left: Sequence[int] = (0,)
    title: str = ""
    note: str = ""
    heading_rows: int = 1


# A result for people to read, in the terminal and in its report. The first block is its answer.
Blocks = Sequence[str | Table]


def as_text(blocks: Blocks, table_width: float = WIDTH) -> str:
    def text(block: str | Table) -> str:
        if isinstance(block, str):
            return wrapped(block)
        table = aligned(block.rows, block.left, table_width)
        return "\n".join(filter(None, [wrapped(block.title), table, wrapped(block.note)]))

    return "\n\n".join(map(text, filter(None, blocks)))


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def duration(seconds: float) -> str:
    """Such as 9.25 s, 4 min 10 s or 3 h 55 min."""
    if seconds < 119.5:
        return f"{number(seconds, 3)} s"
    if seconds < 3599.5:
        return "{} min {} s".format(*divmod(round(seconds), 60)).removesuffix(" 0 s")
    return "{:,} h {} min".format(*divmod(round(seconds / 60), 60)).removesuffix(" 0 min")


def percent(share: float) -> str:
    """The size of a change, to be followed by a word for its direction."""
    return f"{abs(share):,.{0 if abs(share) >= 0.0995 else 1}%}"


def signed(share: float) -> str:
    """A change with its sign, unless it rounds to nothing."""
    size = percent(share)
    return size if size == percent(0) else ("-" if share < 0 else "+") + size


def bulleted(items: Iterable[str]) -> str:
    return "\n".join(f"- {printable(item)}" for item in items)
