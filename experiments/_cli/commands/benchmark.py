from experiments._cli.options import Json, Params, ScenarioFlags, Schedulers, Sequences
from experiments._cli.terminal import Terminal
from experiments._text import Table, number


def benchmark(
    terminal: Terminal,
    flags: ScenarioFlags,
    schedulers: Schedulers = None,
    sequences: Sequences = None,
    params: Params = None,
    as_json: Json = False,
) -> None:
    """Measure the simulator's speed on one core.

    Times are CPU time, after compilation and without the task log. The default schedulers are fair,
    tuned and learned.
    """
    from experiments._cli import inputs
    from experiments._compare.compare import (
        configured_schedulers,
        sequence_numbers,
    )
    from experiments._compare.outcome import measure

    more = inputs.table_overrides("compare", sequences=sequences)
    config = inputs.config_from(terminal, flags, [*more, *inputs.parameter_overrides(params)])
    scenario = inputs.scenario_from(config, terminal)
    names = inputs.names_in(schedulers or "") or ["fair", "tuned", "learned"]
    numbers = sequence_numbers(scenario, config.compare.sequences)
    speeds: dict[str, dict[str, float]] = {}
    with terminal.progress("Measuring") as report:
        built = configured_schedulers(scenario, config, names, None)
        for name, scheduler in built.items():
            measure(scenario, scheduler, numbers[0])  # waits for the compiler
            runs = [measure(scenario, scheduler, sequence)[0] for sequence in numbers]
            cpu_s = max(sum(run.cpu_s for run in runs), 1e-9)
            speeds[name] = {
                "cpu_s_per_sequence": cpu_s / len(runs),
                "tasks_per_s": sum(run.total("tasks") for run in runs) / cpu_s,
                "decisions_per_s": sum(run.total("decisions") for run in runs) / cpu_s,
            }
            report(len(speeds) / len(built))
    rows = [[name, *(number(value, 3) for value in row.values())] for name, row in speeds.items()]
    heading = ["scheduler", "CPU s per sequence", "tasks per s", "decisions per s"]
    document = {"sequences": numbers, "schedulers": speeds}
    terminal.answer(document, [Table([heading, *rows])], as_json)
