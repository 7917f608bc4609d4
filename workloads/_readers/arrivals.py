"""A table of fixed job sequences."""

from pathlib import Path
from unicodedata import normalize

from workloads._io.errors import InputError, located, unknown_name, warn_about
from workloads._io.table import Layout, Table, clean_name
from workloads._io.text import TextFile
from workloads._model.arrivals import Fixed
from workloads._model.jobs import check_arrival
from workloads._model.workload import Workload

LAYOUT = Layout(
    required={"sequence": (), "arrival_s": ("arrival", "arrival seconds"), "job": ("job name",)},
    optional={},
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
        for line, row in table.rows:
            with located(f"line {line}"):
                number = int(table.numbers.parse(row["sequence"], "sequence", whole=True))
                if not 0 <= number < 2**31:
                    raise InputError(
                        f"sequence must be from 0 to {2**31 - 1}, not {row['sequence']}"
                    )
                arrival_s = table.numbers.parse(row["arrival_s"], "arrival_s")
                check_arrival(arrival_s)
                name = clean_name(row, "job")
                if workload and name not in known:
                    raise InputError(unknown_name("job", name, known))
                sequences.setdefault(number, []).append((arrival_s, known.get(name, name)))
    warn_about(path, file.warnings + table.warnings)
    return Fixed({number: tuple(rows) for number, rows in sorted(sequences.items())})
