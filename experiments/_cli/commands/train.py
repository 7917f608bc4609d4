import shlex
from collections.abc import Mapping
from dataclasses import replace
from math import isfinite, nan
from pathlib import Path
from typing import Annotated

from experiments._cli.backends import BackendFlags, workers_from
from experiments._cli.options import (
    DEFAULT_FIGURES,
    Figures,
    Json,
    ObjectiveName,
    ScenarioFlags,
    option,
)
from experiments._cli.terminal import Terminal
from experiments._text import number


def train(
    terminal: Terminal,
    flags: ScenarioFlags,
    backend: BackendFlags,
    out: Annotated[Path, option("The run's folder. `learned:DIR` then names its policy.", "DIR")],
    minutes: Annotated[float | None, option("Stop after this long. Default: 10.", "M")] = None,
    iterations: Annotated[
        int | None, option("Stop after this many, in place of a time.", "N")
    ] = None,
    resume: Annotated[
        bool, option("Continue the run in --out, with its settings and budget.", None, "--resume")
    ] = False,
    preset: Annotated[
        str | None, option("from-nothing, own-network, or paper for Decima's recipe.", "NAME")
    ] = None,
    objective: ObjectiveName = None,
    algorithm: Annotated[
        str | None, option("ppo, reinforce, or a loss as FILE.py:Class.", "NAME")
    ] = None,
    imitate: Annotated[
        bool | None, option("Train a new network: by imitating tuned at first, or from nothing.")
    ] = None,
    start_from: Annotated[
        str | None, option("The policy to fine-tune. Default: learned.", "POLICY")
    ] = None,
    device: Annotated[str, option("For the learner: cpu (the default) or cuda.", "NAME")] = "cpu",
    figures: Figures = DEFAULT_FIGURES,
    as_json: Json = False,
) -> None:
    """Train a scheduling policy, by default by fine-tuning the shipped one."""
    import agents
    from agents.names import name_of_policy
    from agents.user_code import names_user_code
    from experiments._cli import inputs, outputs
    from experiments._outputs.folders import redraw
    from experiments._report.training import TrainingReport

    recipe_flags = inputs.table_overrides(
        "training",
        preset=preset,
        objective=objective,
        algorithm=algorithm,
        imitate=imitate,
        start_from=start_from,
    )
    if resume and not flags.config and (out / outputs.CONFIG_FILE).is_file():
        flags = replace(flags, config=str(out / outputs.CONFIG_FILE))
    config = inputs.config_from(terminal, flags, recipe_flags)
    if imitate is False and not config.training.keys() & {"preset", "network", "start_from"}:
        preset_flag = inputs.table_overrides("training", preset="from-nothing")
        config = inputs.config_from(terminal, flags, recipe_flags + preset_flag)
    formats = outputs.figure_formats(figures)
    scenarios = inputs.mix_from(config, terminal)
    terminal.note("Starting; the first training on a machine also compiles the policy's code.")
    latest, has_trained = nan, False
    with workers_from(backend) as workers, terminal.progress("Training") as report:

        def show(share: float, row: Mapping[str, float]) -> None:
            nonlocal latest, has_trained
            has_trained = True
            outputs.save_training_config(config, out)  # at once, since --resume reads it
            if isfinite(row.get("validation_score", nan)):
                latest = row["validation_score"]
            score = f", validation {number(latest)}" if isfinite(latest) else ""
            report(share, f"iteration {row.get('iteration', 0):.0f}{score}")

        try:
            run = agents.train(
                scenarios,
                out,
                agents.Recipe(**config.training),
                minutes=minutes,
                iterations=iterations,
                workers=workers,
                resume=resume,
                device=device,
                origin=outputs.origin_of(config, terminal),
                progress=show,
            )
        except KeyboardInterrupt as interrupt:
            if (out / TrainingReport.marker).exists():
                outputs.save_training_config(config, out)
                interrupt.add_note(f"The run is saved in {out}; add --resume to continue it.")
            raise
    if not has_trained:
        done = f"{len(run.log)} iterations in {run.log[-1]['minutes']:.1f} minutes"
        terminal.warn(f"{out} has used its budget ({done}); raise --minutes or --iterations")
    outputs.save_training_config(config, out)
    found, name = TrainingReport(run), name_of_policy(out)
    redraw(found, out, formats, terminal.inputs)
    terminal.answer(found.document(), found.blocks(), as_json)
    test = [
        "compare",
        "--config",
        str(out / "config.toml"),
        "--schedulers",
        f"fair,srpt,learned,{name}",
    ]
    for key in ("features", "network"):
        if names_user_code(own := getattr(run.recipe, key)):
            test += ["--param", f"{name}.{key}={own}"]
    outputs.announce(out, terminal)
    terminal.note(f"Test it with: sched-sim {shlex.join(test)}")
