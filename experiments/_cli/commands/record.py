from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from experiments._cli.options import Json, option
from experiments._cli.terminal import Terminal

T = TypeVar("T")

_BUILT_IN = "tpch"
_SOURCES = "SQL files of one query each, folders of them, or tpch for the 22 built-in queries."


def record(
    terminal: Terminal,
    sources: Annotated[list[str], typer.Argument(metavar="SQL...", help=_SOURCES)],
    out: Annotated[Path, option("The folder. Running again there resumes.", "DIR")],
    levels: Annotated[str, option("Task slots to measure with. Default: 1,2.", "A,B")] = "1,2",
    repeats: Annotated[int, option("Measured runs per query and level. Default: 1.", "N")] = 1,
    warm_ups: Annotated[int, option("Runs before those, not counted. Default: 1.", "N")] = 1,
    master: Annotated[str, option("A Spark master. Default: local.", "URL")] = "local",
    conf: Annotated[list[str] | None, option("A Spark setting.", "KEY=VALUE")] = None,
    tables: Annotated[
        Path | None, option("Each Parquet file or folder in it becomes a table.", "DIR")
    ] = None,
    setup: Annotated[
        Path | None, option("SQL to run first, such as CREATE TEMPORARY VIEW.", "FILE")
    ] = None,
    scales: Annotated[str | None, option("For tpch: scale factors. Default: 0.1.", "A,B")] = None,
    queries: Annotated[str | None, option("For tpch: query numbers. Default: all.", "A,B")] = None,
    as_json: Json = False,
) -> None:
    """Profile queries on real Spark, and save them as a workload.

    Each query runs alone at each level. Needs Java and the extra [spark].
    """
    from experiments._cli import outputs
    from experiments._outputs.folders import drafting
    from experiments._recording import record as recording
    from experiments._recording import spark, tpch
    from experiments._recording.folder import WORKLOAD_FILE, claimed
    from experiments._recording.queries import read_queries
    from workloads import InputError, save

    factors: list[float] = []
    if sources == [_BUILT_IN]:
        if tables or setup:
            raise InputError("--tables and --setup are for SQL files; tpch generates its tables")
        factors = _listed("--scales", "0.1" if scales is None else scales, float)
        numbers = tpch.NUMBERS if queries is None else _listed("--queries", queries, int)
        chosen = tpch.tpch_queries(factors, numbers, out / "data")
    elif scales is not None or queries is not None or _BUILT_IN in sources:
        raise InputError("tpch, with its --scales and --queries, is recorded apart from SQL files")
    else:
        chosen = read_queries([Path(source) for source in sources], tables, setup)
    slots, settings = _listed("--levels", levels, int), _settings(conf or [])
    plan = recording.Plan(chosen, slots, repeats, warm_ups, master, settings)
    spark.check_installed()
    spark.warn_about_cores(master, max(slots))

    try:
        with claimed(out):
            if steps := recording.missing_steps(plan, out):
                left = sum(step.is_measured for step in steps)
                total = len(chosen) * len(set(slots)) * repeats
                terminal.note(f"Runs to measure: {left} of {total}. Keep the machine quiet.")
                with terminal.progress("Generating tables") as report:
                    for done, factor in enumerate(factors):
                        report(done / len(factors), f"scale {factor:g}")
                        tpch.write_tables(factor, out / "data")
                with terminal.progress("Recording") as report:
                    recording.run_steps(plan, steps, out, lambda at, step: report(at, str(step)))
            workload = recording.recorded_workload(plan, out)
            with drafting(out, owner="recording") as draft:
                save(workload, draft / WORKLOAD_FILE)
    except KeyboardInterrupt as interrupt:
        interrupt.add_note("The finished runs are kept; the same command continues.")
        raise
    for note in workload.notes:
        terminal.note(f"note: {note}")
    for warning in workload.warnings:
        terminal.warn(warning)
    outputs.show_inventory(workload, terminal, as_json)
    terminal.note(f"Saved as {out / WORKLOAD_FILE}; pass that to --workload")


def _listed(flag: str, text: str, kind: Callable[[str], T]) -> list[T]:
    from workloads import InputError

    try:
        return [kind(word) for word in text.split(",")]
    except ValueError:
        wanted = "whole numbers" if kind is int else "numbers"
        raise InputError(f"{flag}: needs {wanted} with commas between, not {text!r}") from None


def _settings(pairs: list[str]) -> dict[str, str]:
    from workloads import InputError

    settings = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not (equals and key.startswith("spark.")):
            raise InputError(f"--conf: needs spark.KEY=VALUE, not {key!r}")
        settings[key] = value
    return settings
