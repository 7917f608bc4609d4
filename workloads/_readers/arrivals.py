"""A table of fixed job sequences."""

from pathlib import Path
from unicodedata import normalize

from workloads._model.arrivals import Fixed
from workloads._model.jobs import check_arrival
from workloads._model.workload import Workload
from workloads.io.errors import InputError, located, unknown_name, warn_about
from workloads.io.tables.quantities import CLOCK_UNITS, TIME_UNITS
from workloads.io.tables.table import Layout, Table, clean_name
from workloads.io.text import TextFile

LAYOUT = Layout(
    required={"sequence": (), "arrival_s": ("arrival", "arrival time"), "job": ("job name",)},
    optional={},
    units={"arrival_s": TIME_UNITS | CLOCK_UNITS},
)


def load_arrivals(path: str | Path, workload: Workload | None = None) -> Fixed:
    """Read a table with the columns `sequence`, `arrival_s` and `job`.

    With a `workload`, a job that it does not have is reported with its line.
    """
    known = {normalize("NFC", job.name): job.name for job in workload.jobs} if workload else {}
    sequences: dict[int, list[tuple[float, str]]] = {}
    file = TextFile(Path(path))
    with located(path):
        table = Table(file, LAYOUT, numeric=["arrival_s"])
        arrivals = table.moments("arrival_s")
        for line, row in table.rows:
            with located(f"line {line}"):
                number = int(table.numbers.parse(row["sequence"], "sequence", whole=True))
                if not 0 <= number < 2**31:
                    raise InputError(
                        f"sequence must be from 0 to {2**31 - 1}, not {row['sequence']}"
                    )
                check_arrival(arrival_s := arrivals[line])
                name = clean_name(row, "job")
                if workload and name not in known:
                    raise InputError(unknown_name("job", name, known))
                sequences.setdefault(number, []).append((arrival_s, known.get(name, name)))
    warn_about(path, table.warnings + table.notes)
    return Fixed({number: tuple(rows) for number, rows in sorted(sequences.items())})
