"""The sheets of an Excel or OpenDocument workbook, as the text that a CSV export would have."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from workloads.io.errors import InputError
from workloads.io.text import MAX_DOCUMENT_BYTES

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_ERROR_CELL = re.compile(rb'<c r="([A-Z])([0-9]+)"[^<>]{0,80} t="e"|calcext:value-type="error"')


def is_workbook(path: Path) -> bool:
    if not path.is_file():  # a pipe can be read only once
        return False
    with suppress(zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
        if any(each.filename in ("[Content_Types].xml", "mimetype") for each in members):
            return sum(each.file_size for each in members) <= MAX_DOCUMENT_BYTES
    with path.open("rb") as file:
        return file.read(4) == _OLD_EXCEL


def read_sheets(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Yield the name and the tab-separated rows of each visible sheet that is not empty."""
    from python_calamine import CalamineError, SheetVisibleEnum, load_workbook

    try:
        with path.open("rb") as file, load_workbook(file) as book:
            for about in book.sheets_metadata:
                if about.visible != SheetVisibleEnum.Visible:
                    continue
                sheet = book.get_sheet_by_name(about.name)
                if not (rows := sheet.to_python(skip_empty_area=False)):
                    continue
                for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                    for row in rows[top + 1 : bottom + 1]:  # a job's name merged down its rows
                        row[left : left + 1] = rows[top][left : left + 1]
                text = io.StringIO()
                writer = csv.writer(text, delimiter="\t", lineterminator="\n")
                writer.writerows(map(_text, row) for row in rows)
                yield about.name, list(io.StringIO(text.getvalue()))
    except CalamineError as error:
        raise InputError(f"cannot be read as a spreadsheet ({error})") from None


def refuse_errors(path: Path, is_empty: Callable[[int, int], bool]) -> None:
    """The library reads a cell such as #REF! as empty, which could drop a parent unseen.

    `is_empty` tells whether the cell at a line and column was needed, and read so.
    """
    found = []
    with suppress(Exception), zipfile.ZipFile(path) as archive:  # the sheets were readable
        for name in archive.namelist():
            found += _ERROR_CELL.findall(archive.read(name)) if name.endswith(".xml") else []
    for letter, line in found:
        if not line:  # OpenDocument's cells do not state their place
            raise InputError("a cell holds an error such as #REF!")
        if is_empty(int(line), ord(letter) - ord("A")):
            raise InputError(f"the cell {(letter + line).decode()} holds an error such as #REF!")


def _text(value: object) -> str:
    if isinstance(value, timedelta):
        return f"{value.total_seconds():.6f} s"
    if isinstance(value, float):
        text = f"{value:.15g}"  # a spreadsheet's own precision
        return re.sub(r"(\.[0-9]{3})$", r"\g<1>0", text)  # 1.125 could be 1,125
    return str(value).replace("\r", "").replace("\n", "; ")  # so that lines are the sheet's rows
