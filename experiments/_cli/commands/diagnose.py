from contextlib import nullcontext
from copy import deepcopy
from typing import Annotated

from experiments._cli.options import SCHEDULER_NAMES, OutputFlags, Params, ScenarioFlags, option
from experiments._cli.terminal import Terminal


def diagnose(
    terminal: Terminal,
    output: OutputFlags,
    flags: ScenarioFlags,
    chosen: Annotated[
        list[str] | None,
        option(
            "Diagnose only these jobs, while all run: a name, or as in application=etl.",
            "FIELD=PATTERN",
            "--job",
        ),
    ] = None,
    scheduler: Annotated[
        str | None, option(f"Default: the log's own, or fair. One of {SCHEDULER_NAMES}.", "NAME")
    ] = None,
    params: Params = None,
    schedulers: Annotated[str | None, option("Those to try as remedies.", "A,B,C")] = None,
    sequence: Annotated[int | None, option("Default: the first.", "K")] = None,
) -> None:
    """Say why jobs are slow, and what would help most.

    Splits their time into queueing, the driver, transfers, stragglers and work, names the stages
    that decided each end, and ranks remedies by simulating them. With --json, files are written
    only if --out is given.
    """
    from experiments._cli import inputs, outputs
    from experiments._compare import compare, outcome
    from experiments._compare.results import Results
    from experiments._compare.storage import write_results
    from experiments._config.spark_rules import has_other_pools, own_scheduler
    from experiments._diagnose import diagnose, remedies
    from experiments._diagnose.text import diagnosis_blocks
    from experiments._folders import DIAGNOSIS_FILE, replacing_run, write_json

    config = inputs.config_from(flags, inputs.parameter_overrides(params, scheduler))
    formats, saves = outputs.figure_formats(output.figures), output.out or not output.as_json
    with outputs.folder_for(output, "diagnose") if saves else nullcontext() as folder:
        scenario = inputs.scenario_from(config, terminal)
        usual = "spark-fair" if has_other_pools(scenario) else own_scheduler(scenario) or "fair"
        name = scheduler or usual
        (number,) = compare.sequence_numbers(scenario, 1 if sequence is None else [sequence])
        jobs = diagnose.chosen_jobs(scenario.sequence(number), chosen or ())
        rivals = (
            remedies.usual_rivals(scenario) if schedulers is None else inputs.names_in(schedulers)
        )
        with terminal.progress("Simulating remedies") as report:
            built = compare.build_schedulers(
                scenario, [name], compare.parameters_in_use(config, [name]), 1
            )
            run, result = outcome.measure(scenario, deepcopy(built[name]), number, task_log=True)
            found = diagnose.diagnose(
                scenario, (name, built[name]), number, result, jobs, rivals, report
            )
        if output.as_json:
            terminal.json(found.model_dump() | ({"folder": str(folder)} if folder else {}))
        else:
            terminal.show(diagnosis_blocks(found))
        if not folder:
            return
        saved = Results(compare.setup_of(scenario, [number], built), {name: [run]})
        saved = saved.made_by(**outputs.origin_of(config, terminal), warnings=terminal.warnings)
        with terminal.progress("Saving"), replacing_run(folder) as draft:
            write_results(saved, draft)
            write_json(draft / DIAGNOSIS_FILE, found.model_dump())
            outputs.save_config(config, folder, draft)
            if formats:
                from experiments._report.html.reports import write_diagnosis_report

                write_diagnosis_report(found, saved, draft, formats)
    outputs.announce(folder, terminal)
