from pathlib import Path
from typing import Annotated, Any

from experiments._cli.options import (
    Json,
    ObjectiveName,
    Overwrite,
    Params,
    ScenarioFlags,
    Workers,
    option,
)
from experiments._cli.terminal import Terminal
from experiments._text import Table, number


def tune(
    terminal: Terminal,
    flags: ScenarioFlags,
    out: Annotated[Path, option("The parameters' file. `tuned:FILE` then names it.", "FILE")],
    scheduler: Annotated[
        str, option("Any that declares `ranges`, such as FILE.py:Class. Default: tuned.", "NAME")
    ] = "tuned",
    params: Params = None,
    objective: ObjectiveName = None,
    generations: Annotated[int | None, option("Stop after this many. Default: 100.", "N")] = None,
    minutes: Annotated[float | None, option("Stop after this long. Default: 2.5.", "M")] = None,
    workers: Workers = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Fit a heuristic's parameters to a scenario.

    A parameter that is given with --param stays fixed.
    """
    import agents
    from agents.tuning.cma_es import TuningInterrupt
    from experiments._cli import inputs, outputs
    from experiments._compare.compare import parameters_in_use
    from experiments._outputs.guards import check_file

    config = inputs.config_from(
        terminal, flags, inputs.parameter_overrides(params, scheduler), [scheduler, objective or ""]
    )
    check_file(out, overwrite, terminal.inputs)
    scenarios = inputs.mix_from(config, terminal)
    limits: dict[str, Any] = {"generations": generations, "minutes": minutes}

    def save(fitted: agents.FittedParameters) -> agents.FittedParameters:
        origin = {**fitted.origin, **outputs.origin_of(config, terminal)}
        (fitted := fitted.model_copy(update={"origin": origin})).save(out)
        return fitted

    with terminal.progress("Tuning") as report:
        try:
            fitted = agents.tune(
                scenarios,
                scheduler,
                fixed=parameters_in_use(config, [scheduler]).get(scheduler),
                objective=objective or config.training.get("objective", "jct"),
                workers=workers,
                progress=lambda share, score: report(share, f"score {number(score)}"),
                **{key: limit for key, limit in limits.items() if limit is not None},
            )
        except TuningInterrupt as interrupt:
            while out.exists():  # a finished fit is worth more
                out = out.with_stem(f"{out.stem}-interrupted")
            save(interrupt.fitted)
            interrupt.add_note(f"The search so far is saved, not validated, as tuned:{out}")
            raise
    fitted = save(fitted)
    origin = fitted.origin
    before, after = origin["validation_score_before"], origin["validation_score"]
    answer = "No fit was clearly better, so the scheduler keeps its own parameters."
    if after != before:
        answer = (
            f"The fit lowers the score ({origin['objective']}) on validation sequences from "
            f"{number(before)} to {number(after)}. Test it on others with `sched-sim compare`."
        )
    rows = [["parameter", "value"], *([key, str(v)] for key, v in fitted.parameters.items())]
    terminal.answer(fitted.model_dump(mode="json"), [answer, Table(rows)], as_json)
    terminal.note(f"Saved. As a scheduler, its name is tuned:{out}")
