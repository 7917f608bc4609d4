"""Writing users' names and our numbers as text. No name takes effect as markup or a formula."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Sequence
from math import floor, log10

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


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [inert(cell) if isinstance(cell, str) else cell for cell in row] for row in (header, *rows)
    )
    return text.getvalue()


def inert(cell: str) -> str:
    """Return a cell of a CSV that a spreadsheet takes as text."""
    cell = printable(cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def aligned(rows: Sequence[Sequence[str]], left: Iterable[int] = (0,)) -> str:
    """Lay out a table as plain text. Columns are set flush right, except those in `left`."""
    from rich.cells import cell_len

    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    flush_left = set(left)

    def padded(column: int, cell: str) -> str:
        padding = " " * (widths[column] - cell_len(cell))
        return cell + padding if column in flush_left else padding + cell

    return "\n".join("  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in cells)
