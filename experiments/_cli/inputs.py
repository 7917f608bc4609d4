"""From flags to configs and scenarios. This is slow to import, so commands import it late."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from experiments._cli.options import SETTINGS, CompareFlags, ScenarioFlags
from experiments._cli.terminal import Terminal
from experiments._compare.descriptions import describe
from experiments._config.files import (
    Override,
    mix_of,
    parse_assignment,
    parse_value,
    read_config,
    shipped_configs,
)
from experiments._config.named_files import named_files
from experiments._config.pools import merged, parse_pool
from experiments._config.scenarios import ScenarioBuilder, warn_about_fitting
from experiments._config.settings import Config
from sched_sim import Scenario
from workloads import BUILT_IN, InputError, Workload, load
from workloads.io.errors import located, quoted, warn_about

_MOST_DESCRIBED = 8  # scenarios of a mix


def config_from(
    terminal: Terminal,
    flags: ScenarioFlags,
    more: Sequence[Override] = (),
    schedulers: Sequence[str] = (),
) -> Config:
    """Also note what the config and the `schedulers` read, so that no output replaces it."""
    config = _read_flags(flags, more)
    terminal.inputs += named_files(config, schedulers)
    if flags.config and flags.config not in shipped_configs():
        terminal.inputs.append(Path(flags.config))
    return config


def note_source(terminal: Terminal, source: str | None) -> None:
    """For a source that no config names."""
    if source and source not in BUILT_IN:
        terminal.inputs.append(Path(source))


def _read_flags(flags: ScenarioFlags, more: Sequence[Override]) -> Config:
    overrides = [
        _override(flag, key, getattr(flags, flag))
        for flag, key in SETTINGS.items()
        if getattr(flags, flag) is not None
    ]
    assigned = [parse_assignment(text, "--set") for text in flags.settings or ()]
    overrides = [*_autoscale_overrides(flags.autoscale), *overrides, *assigned, *more]
    try:
        config = read_config(flags.config, overrides)
    except InputError as error:
        if str(error).endswith("autoscaler: maximum: is missing"):
            raise InputError(f"{error}; add --autoscale MIN:MAX") from None
        raise
    if flags.limit:
        overrides.append(_override("limit", "cluster.limits", _limits(config, flags.limit)))
        config = read_config(flags.config, overrides)
    if not flags.pool:
        return config
    pools = list(config.cluster.pools)
    for text in flags.pool:
        with located(f"--pool {quoted(text)}"):
            pools.append(parse_pool(text))
    tables = [pool.model_dump(exclude_unset=True) for pool in merged(pools)]
    return read_config(flags.config, [*overrides, _override("pool", "cluster.pools", tables)])


def _limits(config: Config, texts: Sequence[str]) -> list[dict[str, object]]:
    tables = {each.name: each.model_dump(exclude_none=True) for each in config.cluster.limits}
    for text in texts:
        name, _, capacity = (part.strip() for part in text.rpartition("="))
        if not name:
            raise InputError(f"--limit {quoted(text)}: write it as NAME=N, as in pool:db=8")
        tables.setdefault(name, {"name": name})["capacity"] = parse_value(capacity)
    return list(tables.values())


def _autoscale_overrides(text: str | None) -> list[Override]:
    if text is None:
        return []
    if not (found := re.fullmatch(r"\s*(?:(\d{1,9})\s*(?:[:,-]|\.\.))?\s*(\d{1,9})\s*", text)):
        raise InputError(f"--autoscale {quoted(text)}: write it as MIN:MAX, as in 0:64")
    limits = {"maximum": int(found[2]), "minimum": int(found[1] or 0)}
    return [_override("autoscale", f"cluster.autoscaler.{k}", size) for k, size in limits.items()]


def table_overrides(table: str, **values: Any) -> list[Override]:
    """For flags that are named after the keys of one table. None means that it was not given."""
    return [
        _override(key, f"{table}.{key}", value)
        for key, value in values.items()
        if value is not None
    ]


def _override(flag: str, key: str, value: Any) -> Override:
    return Override(tuple(key.split(".")), value, f"--{flag.replace('_', '-')}")


def names_in(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def parameter_overrides(params: Sequence[str] | None, only: str | None = None) -> list[Override]:
    """Parse NAME.KEY=VALUE. Where a command runs `only` one scheduler, NAME may be left out."""
    overrides = []
    for text in params or ():
        target, equals, value = text.partition("=")
        name, _, key = target.strip().rpartition(".")
        if not (equals and key and (name := name or only or "")):
            raise InputError(f"--param {quoted(text)}: write it as SCHEDULER.KEY=VALUE")
        overrides.append(Override(("parameters", name, key), parse_value(value), "--param"))
    return overrides


def compare_overrides(flags: CompareFlags) -> list[Override]:
    overrides = table_overrides(
        "compare",
        schedulers=None if flags.schedulers is None else names_in(flags.schedulers),
        sequences=flags.sequences,
        baseline=flags.baseline,
        warm_up=flags.warm_up,
        by=None if flags.by is None else names_in(flags.by),
        metrics=None if flags.metrics is None else names_in(flags.metrics),
    )
    for text in flags.groups or ():
        name, equals, members = text.partition("=")
        if not (name and equals):
            raise InputError(f"--group {quoted(text)}: write it as NAME=A,B,C")
        overrides.append(Override(("compare", "groups", name), names_in(members), "--group"))
    return [*overrides, *parameter_overrides(flags.params)]


def builder_for(terminal: Terminal) -> ScenarioBuilder:
    return ScenarioBuilder(partial(read_source, terminal))


def scenario_from(config: Config, terminal: Terminal) -> Scenario:
    scenario = builder_for(terminal).build(config)
    terminal.facts(describe(scenario))
    return scenario


def mix_from(config: Config, terminal: Terminal) -> list[Scenario]:
    """Return the scenarios to fit on."""
    builder = builder_for(terminal)
    scenarios = [builder.build(settings) for settings in mix_of(config)]
    drawn = config.random_mix + config.everyday_mix
    chosen = scenarios[: len(scenarios) - drawn]
    facts = [describe(scenario) for scenario in chosen[:_MOST_DESCRIBED]]
    mix = {f"Mix {position}": "; ".join(lines.values()) for position, lines in enumerate(facts)}
    if len(facts) < len(scenarios):
        mix["Mix"] = f"{len(scenarios):,} scenarios in all, {drawn:,} of them random"
    terminal.facts(mix if config.mix or drawn else facts[0])
    for scenario in chosen:
        warn_about_fitting(scenario)
    return scenarios


def read_source(
    terminal: Terminal, source: str, format: str | None, with_notes: bool = False
) -> Workload:
    """Notes say how the source was read. Other commands leave them to their reports."""
    with terminal.progress(f"Reading {Path(source).name}") as report:
        workload = load(source, format=format, progress=lambda done, of: report(done / max(of, 1)))
    for note in workload.notes if with_notes else ():
        terminal.remark(f"note: {note}")
    warn_about(workload.name, workload.warnings)
    return workload
