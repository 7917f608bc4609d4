"""The flags that several commands share."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer


def option(help: str, metavar: str | None = None, *names: str, section: str | None = None) -> Any:
    return typer.Option(
        *names, help=help, metavar=metavar, show_default=False, rich_help_panel=section
    )


SECTIONS = (
    "Scenario",
    "Arrivals",
    "Cluster",
    "Choosing and changing jobs",
    "Sharing a cluster",
    "Where it runs",
    "Output",
)
_scenario, _arrivals, _cluster, _jobs, _sharing, running, _output = (
    partial(option, section=title) for title in SECTIONS
)

SCHEDULER_NAMES = (
    "random, fifo, fair, spark-fifo, spark-fair, least-work, sjf-cp, srpt, cfq, edf, "
    "weighted-fair, tetris, graphene, heft, cpop, peft, min-min, plan:FILE, tuned[:FILE], "
    "decima[:batch], learned[:benchmark|:multi-resource|:DIR], lookahead, or FILE.py:Class"
)

Json = Annotated[bool, _output("Print one JSON document instead of text.", None, "--json")]
Workers = Annotated[int | None, running("Processes to use. Default: all cores.", "N")]
Format = Annotated[
    str | None,
    _scenario(
        "json, spark, dbt, alibaba, wfformat, dax, dot, saga, table or decima. Default: found.",
        "NAME",
    ),
]
Overwrite = Annotated[bool, _output("Replace what is already there.", None, "--overwrite")]
Figures = Annotated[
    str, _output("Any of png (the default), svg and pdf, or none.", "A,B", "--figures")
]
Schedulers = Annotated[str | None, option(f"Any of {SCHEDULER_NAMES}.", "A,B,C")]
Sequences = Annotated[
    int | None, option("Default: 10 drawn sequences, all fixed ones, or one replay.", "N")
]
Params = Annotated[
    list[str] | None,
    option("A scheduler's parameter, as in weighted-fair.alpha=-1.", "NAME.KEY=VALUE", "--param"),
]
ObjectiveName = Annotated[
    str | None,
    option(
        "tail (train's default), jct (tune's), weighted-jct, makespan, slowdown, tardiness, "
        "misses, signal:WEIGHT, or FILE.py:Class.",
        "NAME",
    ),
]
By = Annotated[
    str | None, option("Also show results by application, user, pool or query.", "A,B", "--by")
]
Wide = Annotated[bool, _output("Print every column, however wide.", None, "--wide")]
DEFAULT_FIGURES = "png"


@dataclass(frozen=True)
class ScenarioFlags:
    config: Annotated[
        str | None,
        _scenario("A TOML file, or a shipped config such as demo or stream200.", "FILE"),
    ] = None
    workload: Annotated[
        str | None,
        _scenario(
            "A file or folder, or a built-in one: tpch (the default), synthetic, workflows, "
            "batch-trace, task-graphs, small-graphs or random.",
            "SOURCE",
        ),
    ] = None
    format: Format = None
    executors: Annotated[int | None, _cluster("Task slots. Default: the workload's.", "N")] = None
    jobs: Annotated[int | None, _arrivals("Draw this many jobs per sequence.", "N")] = None
    interarrival: Annotated[
        float | None, _arrivals("Mean gap between Poisson arrivals; 0 is a batch.", "SECONDS")
    ] = None
    load: Annotated[
        float | None, _arrivals("Poisson arrivals that bring this nominal load.", "FRACTION")
    ] = None
    arrivals: Annotated[
        str | None, _arrivals("Fixed sequences: a table of sequence, arrival_s and job.", "FILE")
    ] = None
    move_delay: Annotated[
        float | None, _cluster("Time to join a job. Default: the workload's.", "SECONDS")
    ] = None
    reclaim: Annotated[
        bool | None,
        _cluster("Take executors back between tasks, as Spark does. Default: on for its logs."),
    ] = None
    bandwidth: Annotated[
        str | None, _cluster("Data moves between machines at this rate, as in 1Gbit/s.", "RATE")
    ] = None
    hindsight: Annotated[
        bool | None, _cluster("Show schedulers a log's true durations, which no real one knows.")
    ] = None
    memory: Annotated[
        str | None, _jobs("Memory requests: recorded (the default), random or scaled.", "KIND")
    ] = None
    slowdown: Annotated[
        float | None,
        _jobs("Beyond the measured levels, tasks slow down as executors ** this.", "EXPONENT"),
    ] = None
    deadline: Annotated[
        float | None,
        _jobs("Give jobs without a deadline this many times their ideal time.", "FACTOR"),
    ] = None
    test_fraction: Annotated[
        float | None, _jobs("Test on this share of the jobs, and fit on the rest.", "FRACTION")
    ] = None
    training_workload: Annotated[
        str | None, _jobs("Fit on this source, and test on --workload.", "SOURCE")
    ] = None
    only: Annotated[
        list[str] | None,
        _jobs(
            "Keep the jobs that match, as in user=ana or 'query=select*'. "
            "Fields: name, application, user, pool, query.",
            "FIELD=PATTERN",
        ),
    ] = None
    exclude: Annotated[
        list[str] | None, _jobs("Leave out the jobs that match.", "FIELD=PATTERN")
    ] = None
    since: Annotated[
        str | None,
        _jobs("Leave out earlier jobs: 90min after the first, or 2025-03-01T22:00 (UTC).", "TIME"),
    ] = None
    until: Annotated[str | None, _jobs("Leave out jobs from this time on.", "TIME")] = None
    min_work: Annotated[
        float | None, _jobs("Leave out jobs whose tasks add up to less.", "SECONDS")
    ] = None
    dependent: Annotated[
        bool | None,
        _arrivals(
            "A replayed job waits for those it followed (default), or keeps its recorded time."
        ),
    ] = None
    shared: Annotated[
        bool | None, _sharing("Run all applications on one cluster, at their recorded times.")
    ] = None
    overlay: Annotated[bool | None, _sharing("The same, but start them all at once.")] = None
    start: Annotated[
        list[str] | None,
        _sharing("Move applications to this time, as in 10min:user=ana.", "TIME:FIELD=PATTERN"),
    ] = None
    assign: Annotated[
        list[str] | None,
        _sharing("Put jobs in a pool, as in nightly:user=etl.", "POOL:FIELD=PATTERN"),
    ] = None
    pool_by: Annotated[
        str | None, _sharing("Give each application, user or query a pool.", "FIELD")
    ] = None
    pools: Annotated[str | None, _sharing("Read pools from a fairscheduler.xml.", "FILE")] = None
    pool: Annotated[
        list[str] | None,
        _sharing(
            "A pool's weight, min_share, cap or mode, as in nightly:weight=2,cap=64.",
            "NAME:KEY=VALUE",
        ),
    ] = None
    limit: Annotated[
        list[str] | None,
        _cluster("The capacity of a limit on tasks or jobs, as in pool:db=8.", "NAME=N"),
    ] = None
    autoscale: Annotated[
        str | None, _cluster("Dynamic allocation between these numbers of task slots.", "MIN:MAX")
    ] = None
    start_up: Annotated[
        float | None,
        _cluster("Time until a new executor works. Default: the log's, or 30.", "SECONDS"),
    ] = None
    idle_timeout: Annotated[
        float | None,
        _cluster("Time until an idle executor goes. Default: the log's, or 60.", "SECONDS"),
    ] = None
    price: Annotated[float | None, _cluster("The price of a core-hour.", "AMOUNT")] = None
    signal: Annotated[
        str | None, _cluster("A table of carbon intensity or price per kWh over time.", "FILE")
    ] = None
    seed: Annotated[int | None, _scenario("Fixes every draw of the run. Default: 0.", "N")] = None
    settings: Annotated[
        list[str] | None,
        _scenario(
            "Any setting of a config, as in cluster.estimates.noise=0.5.", "KEY=VALUE", "--set"
        ),
    ] = None


# The setting behind each flag.
SETTINGS = {
    "workload": "workload.source",
    "format": "workload.format",
    "memory": "workload.memory",
    "slowdown": "workload.slowdown",
    "deadline": "workload.deadline_factor",
    "test_fraction": "workload.test_fraction",
    "training_workload": "workload.training_source",
    "only": "workload.only",
    "exclude": "workload.exclude",
    "since": "workload.since",
    "until": "workload.until",
    "min_work": "workload.min_work_s",
    "shared": "workload.shared",
    "overlay": "workload.overlay",
    "start": "workload.start",
    "assign": "workload.assign",
    "pool_by": "workload.pool_by",
    "dependent": "arrivals.dependent",
    "jobs": "arrivals.jobs",
    "interarrival": "arrivals.interarrival_s",
    "load": "arrivals.load",
    "arrivals": "arrivals.file",
    "executors": "cluster.executors",
    "move_delay": "cluster.move_delay_s",
    "reclaim": "cluster.reclaim",
    "bandwidth": "cluster.network.bandwidth",
    "hindsight": "cluster.estimates.hindsight",
    "pools": "pools_file",
    "start_up": "cluster.autoscaler.start_up_s",
    "idle_timeout": "cluster.autoscaler.idle_timeout_s",
    "price": "cluster.price_per_core_hour",
    "signal": "signal.file",
    "seed": "seed",
}


@dataclass(frozen=True)
class CompareFlags:
    schedulers: Schedulers = None
    sequences: Sequences = None
    params: Params = None
    baseline: Annotated[
        str | None,
        option(
            "What differences refer to. Default: a log's own scheduler, fair, or the first.", "NAME"
        ),
    ] = None
    groups: Annotated[
        list[str] | None,
        option("Report several training seeds of a method as one.", "NAME=A,B,C", "--group"),
    ] = None
    warm_up: Annotated[
        float | None, option("Leave this share of the first jobs out of the JCTs.", "FRACTION")
    ] = None
    by: By = None
    metrics: Annotated[
        str | None,
        option("More figures with intervals: keys such as p99_jct_s, or FILE.py:function.", "A,B"),
    ] = None


@dataclass(frozen=True)
class OutputFlags:
    out: Annotated[
        Path | None, _output("The run's folder. Default: a new one under runs/.", "DIR")
    ] = None
    overwrite: Overwrite = False
    figures: Figures = DEFAULT_FIGURES
    as_json: Json = False
