"""Finding a source's format, and handing it to its reader."""

import gc
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from workloads._generators import GENERATED, generate
from workloads._model.workload import Workload
from workloads._readers import arrivals, spreadsheet
from workloads._readers.airflow.reader import as_workload
from workloads._readers.airflow.saved import looks_like_airflow, read_saved
from workloads._readers.alibaba.reader import looks_like_alibaba, read_alibaba
from workloads._readers.dbt.reader import dbt_folder, read_dbt
from workloads._readers.dbt.runs import dbt_runs_in, read_dbt_runs
from workloads._readers.decima import looks_like_decima, read_decima
from workloads._readers.default_cluster import default_executors
from workloads._readers.native import read_native, write_native
from workloads._readers.other_tools import other_tool
from workloads._readers.workflows.dax import read_dax
from workloads._readers.workflows.dot import read_dot
from workloads._readers.workflows.dot_syntax import graph_start
from workloads._readers.workflows.saga import read_saga
from workloads._readers.workflows.wfformat import read_wfformat
from workloads.io.archives import Progress, is_hidden
from workloads.io.errors import InputError, counted, located, quoted, unknown_name
from workloads.io.files import is_address
from workloads.io.tables.workbook import is_workbook
from workloads.io.text import TextFile

BUILT_IN = ("tpch", *GENERATED)
FORMATS = (
    "json",
    "spark",
    "alibaba",
    "wfformat",
    "dax",
    "dot",
    "table",
    "decima",
    "saga",
    "dbt",
    "airflow",
)
_WORKFLOW_FORMATS = ("wfformat", "dax", "dot", "saga")
_FILE_READERS = {
    "json": read_native,
    "alibaba": read_alibaba,
    "wfformat": read_wfformat,
    "dax": read_dax,
    "dot": read_dot,
    "saga": read_saga,
    "table": spreadsheet.read_spreadsheet,
}
_TPCH = Path(__file__).parents[1] / "shipped" / "tpch.json.gz"


def load(
    source: str | Path, *, format: str | None = None, progress: Progress | None = None
) -> Workload:
    """Read one of the `BUILT_IN` workloads, or a file or folder in one of the `FORMATS`.

    An address that starts with http:// or https:// is that of an Airflow.
    The content tells the format, unless `format` does. `progress` is called now and then with the
    bytes done and the bytes in all. A Path is never taken for a built-in name.
    """
    if format is not None and format not in FORMATS:
        raise InputError(unknown_name("format", format, FORMATS))
    if isinstance(source, str) and source in BUILT_IN and format is None:
        return generate(source) if source in GENERATED else read_native(TextFile(_TPCH))
    if isinstance(source, str) and is_address(source):
        return _read_address(source, format, progress)
    path = Path(source)
    with located(path), _without_garbage_collection():
        if not source or not path.exists():
            if isinstance(source, str) and re.fullmatch(r"[\w-]*", source):
                raise InputError(
                    f"no such file, and an {unknown_name('workload', source, BUILT_IN)}"
                )
            raise InputError("no such file or folder")
        if not (path.is_file() or path.is_dir()):
            raise InputError("is a pipe or a device; save the workload to a file first")
        if format == "decima" or (format is None and looks_like_decima(path)):
            return read_decima(path)
        if format in (None, "dbt"):
            if not (target := dbt_folder(path)) and (runs := dbt_runs_in(path)):
                return read_dbt_runs(path, runs)
            if target or format:
                return read_dbt(target or path)
        if format in (None, "spark"):
            from workloads._readers.spark import looks_like_spark, read_spark  # slow to import

            if format or looks_like_spark(path):
                return read_spark(path, progress)
        if format == "airflow" and not path.is_dir():
            raise InputError("is one file, but the airflow format is a folder of saved answers")
        if format == "airflow" or (not format and path.is_dir() and looks_like_airflow(path)):
            return as_workload(read_saved(path, progress), str(path))
        if path.is_dir():
            return _read_workflows(path, format, progress)
        file = TextFile(path, progress)
        if format is None and is_workbook(path):
            format = "table"
        return _FILE_READERS[format or _detect(file.head) or _refuse(file.head)](file)


def save(workload: Workload, path: str | Path) -> None:
    """Write a workload in our own JSON format, compressed if the name ends in `.gz`."""
    write_native(workload, Path(path))


def _read_address(source: str, format: str | None, progress: Progress | None) -> Workload:
    from workloads._readers.airflow.live import read_live  # slow to import

    if "@" in source:
        raise InputError("an address must hold no login; put that in AIRFLOW_TOKEN")
    with located(name := re.split("[?#]", source)[0]):
        if format not in (None, "airflow"):
            raise InputError(f"only Airflow is read from an address; download a {format} file")
        try:
            address = urlsplit(source)
        except ValueError as error:
            raise InputError(f"is no address: {error}") from None
        return as_workload(read_live(address, progress), name)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Readers make millions of objects without cycles, which the collector would scan in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # files them as old at once, which spares two more scans
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()


def _detect(head: str) -> str | None:
    start = head.lstrip()
    if start.startswith("{"):
        if re.search(r'"format"\s*:\s*"dag-sched-sim', head):
            return "json"
        if re.search(r'"task_graph"\s*:|"network"\s*:\s*\{\s*"(nodes|edges)"', head):
            return "saga"
        if re.match(r'\{\s*"(tasks|dependencies)"\s*:', start) and re.search(
            r'"(cost|target)"\s*:', head
        ):
            return "saga"
        if re.search(r'"(schemaVersion|workflow)"\s*:', head):
            return "wfformat"
        return None if other_tool(head) else "json"
    if start.startswith("<"):
        return "dax" if "adag" in head or not other_tool(head) else None
    if graph_start(head) is not None:
        return "dot"
    header = spreadsheet.LAYOUT.find_header(head.split("\n"))
    if not spreadsheet.LAYOUT.is_complete(header) and other_tool(head):
        return None
    if not (header and "stage" in header.columns) and looks_like_alibaba(head):
        return "alibaba"
    return "table" if header else None


def _refuse(head: str) -> str:
    if not head.strip():
        raise InputError("the file is empty")
    if arrivals.LAYOUT.find_header(head.split("\n")):
        raise InputError("holds arrivals, not jobs; pass it as the arrivals of a workload")
    columns = ", ".join(spreadsheet.LAYOUT.required)
    if cause := other_tool(head):
        raise InputError(f"{cause}. Make a table with {columns} from it, or a WfFormat file")
    first_line = quoted(head.lstrip().partition("\n")[0])
    raise InputError(
        f"unknown format, starting with {first_line}. A table needs a header with {columns}; "
        f"the formats are {', '.join(FORMATS)}"
    )


def _workflow_format(path: Path) -> str | None:
    try:
        head = TextFile(path).head
    except (InputError, OSError):  # the caller lists it as ignored
        return None
    found = _detect(head)
    is_workflow = found in _WORKFLOW_FORMATS and (found != "dax" or "adag" in head)
    return found if is_workflow else None


def _read_workflows(folder: Path, format: str | None, progress: Progress | None) -> Workload:
    """Read the workflow files in and below a folder, as a job each."""
    if format not in (None, *_WORKFLOW_FORMATS):
        raise InputError(f"is a folder, but the {format} format is one file")
    files = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    files = {name: path for name, path in files.items() if path.is_file() and not is_hidden(name)}
    total = sum(path.stat().st_size for path in files.values())
    done = 0
    parts: dict[str, Workload] = {}
    for name, path in files.items():
        if (found := _workflow_format(path)) and format in (None, found):
            with located(name):
                parts[name] = _FILE_READERS[found](TextFile(path))
        done += path.stat().st_size
        if progress:
            progress(done, total)
    if not parts:
        raise InputError(
            "holds no Spark event logs, dbt results, Airflow task instances, Decima profiles "
            "or workflow files"
        )
    uses = Counter(part.jobs[0].name for part in parts.values())
    jobs = [
        job if uses[job.name] == 1 else replace(job, name=name)
        for name, part in parts.items()
        for job in part.jobs
    ]
    warnings = [f"{name}: {warning}" for name, part in parts.items() for warning in part.warnings]
    if ignored := [name for name in files if name not in parts]:
        others = counted(len(ignored), "other file")
        warnings.append(
            f"read only the workflows, and ignored {others}, such as {quoted(ignored[0])}"
        )
    network, *other_networks = {part.network for part in parts.values()}
    if other_networks:
        network = None
        warnings.append(
            "the files state different machines, so none of them is the default cluster"
        )
    return Workload(
        jobs,
        str(folder),
        "+".join(sorted({part.format for part in parts.values()})),
        len(network.speeds) if network else default_executors(jobs),
        notes=tuple(dict.fromkeys(note for part in parts.values() for note in part.notes)),
        warnings=tuple(warnings),
        network=network,
    )
