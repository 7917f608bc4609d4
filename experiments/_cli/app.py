"""The commands, and their help in sections.

A command is a function in a module of its own, listed in `_commands`. It may take a `Terminal` and
the groups of flags in `options`. It imports the rest of the project inside its body, so that
`--help` stays quick.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from experiments._cli.binding import bind
from experiments._cli.commands import (
    benchmark,
    challenge,
    compare,
    deploy,
    diagnose,
    explain,
    optimum,
    plot,
    record,
    reproduce,
    simulate,
    size,
    sources,
    sweep,
    train,
    tune,
    validate,
)
from experiments._cli.interrupts import Interrupts
from experiments._cli.options import SECTIONS
from experiments._cli.terminal import Terminal


def _commands() -> dict[str, dict[Callable[..., None], str]]:
    """By section of the help, each with the arguments of an example."""
    return {
        "Try schedulers": {
            compare.compare: "--workload my-logs/ --executors 64 --schedulers fair,learned",
            simulate.simulate: "--config demo --scheduler fair --tasks-csv tasks.csv",
            sweep.sweep: "--workload synthetic --over load=0.2,0.3,0.4 --schedulers fair,tuned",
            plot.plot: "runs/mine --figures pdf",
        },
        "Understand your own jobs": {
            sources.inspect: "my-logs/",
            diagnose.diagnose: "--workload my-logs/ --job application=nightly-etl",
            size.size: '--workload my-logs/ --target "p95 under 60s" --price 0.05',
            sources.convert: "my-logs/ jobs.json.gz",
        },
        "Make a better scheduler": {
            train.train: "--workload my-logs/ --load 0.6 --minutes 5 --out runs/mine",
            tune.tune: "--workload my-logs/ --load 0.6 --out tuned.json",
            challenge.challenge: "--scheduler mine.py:Mine --against fair,tuned",
            explain.explain: "--config demo --scheduler learned",
        },
        "Work with real Spark": {
            validate.validate: "my-logs/",
            deploy.deploy: "--scheduler least-work --workload my-logs/ --out plugin/",
            record.record: "queries/ --tables parquet/ --levels 1,2,4 --out profiles/",
        },
        "Check the method": {
            reproduce.reproduce: "streams --workload decima-tpch --out runs/paper",
            optimum.optimum: "--schedulers fair,tuned,learned",
            benchmark.benchmark: "--config demo --schedulers fair,learned",
        },
    }


def _write_sections(formatter: Any, sections: dict[str, list[tuple[str, str]]]) -> None:
    for title, rows in sections.items():
        if rows:
            with formatter.section(title):
                formatter.write_dl(rows, col_max=24)


class Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for name, command in self.commands.items():
            title = getattr(command, "rich_help_panel", "")
            sections[title].append((name, command.get_short_help_str(limit=200)))
        _write_sections(formatter, sections)


class Command(TyperCommand):
    """Its `epilog` has the arguments of an example."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        sections |= {title: [] for title in SECTIONS}
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
            if row := parameter.get_help_record(ctx):
                sections[getattr(parameter, "rich_help_panel", None) or usual].append(row)
        _write_sections(formatter, sections)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        words = re.split(r" (?=--)", f"sched-sim {self.name} {self.epilog}")
        lines = [words[0]]
        for flag in words[1:]:  # a flag stays on one line with its value
            if len(lines[-1]) + len(flag) < formatter.width - 6:
                lines[-1] += f" {flag}"
            else:
                lines.append(flag)
        formatter.write("\nExample:\n  " + " \\\n    ".join(lines) + "\n")


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"dag-sched-sim {version('dag-sched-sim')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Simulate a cluster that runs DAG jobs, and train a scheduler for it.

    Start with `sched-sim compare`, which needs no arguments.
    """


def run(words: list[str], interrupts: Interrupts) -> None:
    terminal = Terminal(words, interrupts)
    app = typer.Typer(
        cls=Commands,
        callback=_root,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 80},
    )
    for section, examples in _commands().items():
        for command, example in examples.items():
            add = app.command(
                command.__name__, cls=Command, epilog=example, rich_help_panel=section
            )
            add(bind(command, terminal))
    app(words or ["--help"], prog_name="sched-sim")
