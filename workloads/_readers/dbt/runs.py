"""A folder of `target` folders, as the runs of one dbt job."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from workloads._model.workload import Workload
from workloads._readers.dbt.reader import read_dbt
from workloads.edit.threads import in_dbt_order
from workloads.io.archives import is_hidden
from workloads.io.errors import InputError, located, quoted

_RESULTS = "run_results.json"


def dbt_runs_in(path: Path) -> list[Path]:
    """The folders up to three levels below that hold a run's results."""
    if not path.is_dir():
        return []
    files = (file for depth in (1, 2, 3) for file in path.glob("*/" * depth + _RESULTS))
    return sorted(file.parent for file in files if not is_hidden(file.relative_to(path).as_posix()))


def read_dbt_runs(path: Path, folders: list[Path]) -> Workload:
    """Each run is a job whose `application` is its folder. Only like runs that are whole count."""
    runs: dict[str, Workload] = {}
    left_out: dict[str, tuple[str, str]] = {}  # the reason in short, and in full
    for folder in folders:
        name = folder.relative_to(path).as_posix().removesuffix("/target")
        try:
            with located(name):
                runs[name] = read_dbt(folder)
        except InputError as error:
            if len(folders) == 1:
                raise
            left_out[name] = "unreadable", str(error).removeprefix(f"{name}: ")
    if not runs:
        name, (_, cause) = next(iter(left_out.items()))
        raise InputError(f"none of its {len(folders):,} dbt runs can be read; {name}: {cause}")
    if len(projects := {run.jobs[0].name.rpartition(" ")[0] for run in runs.values()}) > 1:
        one, other, *_ = map(quoted, sorted(projects))
        raise InputError(f"holds runs of several dbt projects, such as {one} and {other}")
    whole = [run.jobs[0] for run in runs.values() if "dbt_partial" not in run.jobs[0].attributes]
    usual = Counter(job.name for job in whole).most_common(1)[0][0] if whole else None
    invocations: dict[object, str] = {}
    for name, run in runs.items():
        job = run.jobs[0]
        original = invocations.setdefault(job.attributes.get("dbt_invocation", name), name)
        if original != name:
            left_out[name] = "copied", f"it is the same run as {original}"
        elif whole and "dbt_partial" in job.attributes:
            left_out[name] = "partial", str(job.attributes["dbt_partial"])
        elif whole and job.name != usual:
            left_out[name] = "of another command", f"it is {job.name}, and most are {usual}"
    runs = {name: run for name, run in runs.items() if name not in left_out}
    threads = max(run.executors for run in runs.values())
    jobs = []
    for name, run in runs.items():
        job = in_dbt_order(run.jobs[0], threads)
        labels = {"application": name, "query": job.name}
        jobs.append(
            replace(job, name=f"{name}/{job.name}", attributes={**job.attributes, **labels})
        )
    warnings = [f"{name}: left out, since {cause}" for name, (_, cause) in left_out.items()]
    warnings += [f"{name}: {text}" for name, run in runs.items() for text in run.warnings]
    notes = dict.fromkeys(note for run in runs.values() for note in run.notes)
    return Workload(
        jobs,
        str(path),
        "dbt",
        threads,
        skipped=dict(Counter(reason for reason, _ in left_out.values())),
        notes=("these are runs of one job, and each is simulated on threads of its own", *notes),
        warnings=tuple(warnings),
    )
