"""Cells that list names, such as a stage's parents, however the list is written."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from unicodedata import normalize

from workloads.io.errors import InputError, quoted

DASHES = ("-", "\u2013", "\u2014")
_NOTHING = (*DASHES, "none", "null", "nan", "n/a", "na", "set()")
_BRACKETS = ("[]", "()", "{}")
_QUOTES = "'\"\u2018\u2019\u201c\u201d"
_PIECE = re.compile(r"""\s*+(?:'[^']*+'|"[^"]*+"|[^,;|\n]++)""")


def folded(name: str) -> str:
    return normalize("NFKC", name).casefold().strip(".")


class Names:
    """Finds a name as it is written, or else in the only other letter case that it has."""

    def __init__(self, names: Iterable[str]) -> None:
        self.positions = {name: position for position, name in enumerate(names)}

    @cached_property
    def _by_folded(self) -> dict[str, str]:
        uses = Counter(map(folded, self.positions))
        return {key: name for name in self.positions if uses[key := folded(name)] == 1}

    def find(self, text: str) -> str | None:
        # A column of numbers with gaps is often exported as 1.0, 2.0.
        for spelling in (text, re.sub(r"^([0-9]+)\.0$", r"\1", text)):
            if spelling in self.positions:
                return spelling
        return None if text.casefold() in _NOTHING else self._by_folded.get(folded(text))


def split_names(cell: str, kind: str, find: Callable[[str], str | None]) -> list[str]:
    """Split a cell at punctuation and then at spaces, but never inside a name that is found."""
    cell = normalize("NFC", cell)
    if cell and (whole := find(cell)):
        return [whole]
    if cell.casefold() in _NOTHING:
        return []
    if cell[:1] + cell[-1:] in _BRACKETS:  # as Python, JSON and PostgreSQL print a list
        cell = cell[1:-1]
    pieces = []
    for piece in map(str.strip, _PIECE.findall(cell)):
        piece = piece if find(piece) else piece.strip(_QUOTES)
        words = [word for word in piece.split() if find(word) or word not in ("and", "&", "+")]
        pieces += words if not find(piece) and any(map(find, words)) else [piece]
    names = [find(piece) or piece for piece in pieces if piece]
    if len(set(names)) < len(names):
        raise InputError(f"{kind} {quoted(Counter(names).most_common(1)[0][0])} is named twice")
    return names
