"""The commands.

A command is a function in a module of its own, listed in `_commands`. It may take a `Terminal` and
the groups of flags in `options`. It imports the rest of the project inside its body, so that
`--help` stays quick.
"""

from collections.abc import Callable
from typing import Annotated

import typer

from experiments._cli.binding import bind
from experiments._cli.interrupts import Interrupts
from experiments._cli.learning import explain, reproduce, train, tune
from experiments._cli.own_jobs import deploy, record, size, sources, validate
from experiments._cli.simulating import benchmark, compare, optimum, plot, simulate, sweep
from experiments._cli.terminal import Terminal


def _commands() -> dict[str, Callable[..., None]]:
    return {
        "compare": compare.compare,
        "simulate": simulate.simulate,
        "train": train.train,
        "tune": tune.tune,
        "sweep": sweep.sweep,
        "explain": explain.explain,
        "reproduce": reproduce.reproduce,
        "plot": plot.plot,
        "inspect": sources.inspect,
        "convert": sources.convert,
        "record": record.record,
        "validate": validate.validate,
        "size": size.size,
        "deploy": deploy.deploy,
        "optimum": optimum.optimum,
        "benchmark": benchmark.benchmark,
    }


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
        callback=_root,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name, command in _commands().items():
        app.command(name)(bind(command, terminal))
    app(words or ["--help"], prog_name="sched-sim")
