import shlex
from pathlib import Path
from typing import Annotated

from experiments._cli.options import (
    Json,
    OutputFlags,
    Overwrite,
    Params,
    ScenarioFlags,
    Workers,
    option,
)
from experiments._cli.terminal import Terminal

_RIVALS = ("fair", "sjf-cp", "srpt", "cfq", "tuned", "heft")


def challenge(
    terminal: Terminal,
    scheduler: Annotated[
        str, option("The one to challenge. Default: learned.", "NAME")
    ] = "learned",
    against: Annotated[
        str | None,
        option("Default: fair, sjf-cp, srpt, cfq, tuned; with a network, heft.", "A,B,C"),
    ] = None,
    params: Params = None,
    scenarios: Annotated[int, option("How many to draw. Default: 100.", "N")] = 100,
    keep: Annotated[int, option("The worst to save; 0 skips the search. Default: 5.", "N")] = 5,
    seed: Annotated[int, option("Fixes the scenarios. Default: 0.", "N")] = 0,
    out: Annotated[Path | None, option("Default: a new folder in runs/.", "DIR")] = None,
    workers: Workers = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Search for the scenarios in which a scheduler loses most.

    It draws jobs, loads, clusters, networks and estimates at random, varies the worst, and saves
    them as configs.
    """
    from agents import make_scheduler
    from experiments._challenge import search
    from experiments._challenge.report import ChallengeReport, findings_of
    from experiments._cli import inputs, outputs
    from experiments._compare.compare import parameters_in_use
    from workloads import InputError

    if not (1 <= scenarios <= 100_000 and 0 <= keep <= 100 and seed >= 0):
        raise InputError("--scenarios must be 1 to 100,000, --keep 0 to 100, and --seed from 0")
    names = list(dict.fromkeys([scheduler, *(inputs.names_in(against or "") or _RIVALS)]))
    if len(names) < 2:
        raise InputError(f"--against: name a scheduler other than {scheduler}")
    config = inputs.config_from(
        terminal, ScenarioFlags(), inputs.parameter_overrides(params), names
    )
    parameters = parameters_in_use(config, names)
    built = {name: make_scheduler(name, None, parameters.get(name)) for name in names}
    output = OutputFlags(out, overwrite, "none", as_json)
    with outputs.publishing(terminal, output, "challenge") as publisher:
        with terminal.progress("Challenging") as report:
            found = search.challenge(
                built,
                only_with_network=[] if against or scheduler == "heft" else ["heft"],
                scenarios=scenarios,
                keep=keep,
                seed=seed,
                workers=workers,
                progress=report,
            )
        publisher.publish(ChallengeReport(findings_of(found, scheduler)))
    if found.worst:
        worst = shlex.quote(str(publisher.folder / "case-1.toml"))
        terminal.note(f"See the worst case with: sched-sim compare --config {worst}")
