"""Reading a config file, and laying flags and the tables of a mix over it."""

import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

from agents import SCHEDULERS
from agents.names import SchedulerName
from experiments._config.everyday_scenarios import everyday
from experiments._config.random_scenarios import for_training
from experiments._config.settings import VERSION, Config, ScenarioSettings
from workloads import BUILT_IN, InputError
from workloads.io.errors import located, quoted, refuse_newer, unknown_name, warn_about
from workloads.io.files import is_address
from workloads.io.text import read_text

Document = dict[str, Any]
KeyPath = tuple[str, ...]

_SHIPPED = Path(__file__).parents[1] / "configs"
_MOST_CHARACTERS = 1_000_000
_DRAWN = ("jobs", "interarrival_s", "load", "pattern")
# Setting a key removes these neighbours from the layer below, where they would contradict it.
_DISPLACES: dict[KeyPath, tuple[str, ...]] = {
    ("arrivals", "jobs"): ("file", "replay"),
    ("arrivals", "interarrival_s"): ("load", "file", "replay"),
    ("arrivals", "load"): ("interarrival_s", "file", "replay"),
    ("arrivals", "file"): (*_DRAWN, "replay"),
    ("arrivals", "replay"): (*_DRAWN, "file"),
    ("workload", "source"): ("format",),
    ("workload", "test_fraction"): ("training_source",),
    ("workload", "training_source"): ("test_fraction",),
}


class Override(NamedTuple):
    """`place` is what a message blames, such as `--executors`."""

    path: KeyPath
    value: Any
    place: str


def shipped_configs() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob("*.toml"))


def read_config(source: str | Path | None = None, overrides: Sequence[Override] = ()) -> Config:
    """Read a TOML file or a shipped config, if any, and apply the overrides."""
    document = {} if source is None else _read_document(source)
    try:
        config = _checked(overridden(document, overrides))
    except InputError as error:
        raise InputError(f"{_culprit(document, overrides, error)}: {error}") from None
    for override in overrides:
        if config.mix and all(override.path in dict(leaves(entry)) for entry in config.mix):
            warn_about(override.place, ["every table of the mix sets this for itself"])
    return config


def mix_of(config: Config) -> list[ScenarioSettings]:
    """Return the scenarios to fit on."""
    drawn = for_training(config.seed, config.random_mix) + everyday(
        config.seed, config.everyday_mix
    )
    return [*_listed_mix(config), *(ScenarioSettings(**each) for each in drawn)] or [config]


def _listed_mix(config: Config) -> list[ScenarioSettings]:
    """Each has sequences of its own, unless it sets its seed."""
    base = {k: v for k, v in config.document().items() if k in ScenarioSettings.model_fields}
    scenarios = []
    for position, entry in enumerate(config.mix):
        seeded = base | {"seed": (config.seed * len(config.mix) + position) % 2**63}
        overrides = [Override(path, value, "") for path, value in leaves(entry)]
        if any(override.path == ("workload", "source") for override in overrides):
            # Otherwise the table would be fitted on the base's training source, and not its own.
            overrides.insert(0, Override(("workload", "training_source"), None, ""))
        with located(f"mix.{position}"):
            scenarios.append(ScenarioSettings(**overridden(seeded, overrides)))
    return scenarios


def parse_assignment(text: str, flag: str) -> Override:
    """Parse `key.path=value`. A key with a dot of its own goes in double quotes."""
    key, equals, value = text.partition("=")
    steps = [quote or bare.strip() for quote, bare in re.findall(r'"([^"]*)"|([^."]+)', key)]
    if not (equals and steps):
        raise InputError(f"{flag} {quoted(text)}: write it as KEY=VALUE")
    return Override(tuple(steps), parse_value(value), f"{flag} {key}")


def parse_value(text: str) -> Any:
    """Read a TOML value. Anything else is a string, which spares quotes in the shell."""
    with suppress(ValueError, RecursionError):
        if not re.fullmatch(r"\s*\d+[-:]\d+[-:].*", text):  # a date stays text
            return tomllib.loads(f"value = {text}")["value"]
    return float(text) if re.fullmatch(r"-?\.\d+", text) else text.strip()


def relative_to(config: Config, folder: Path) -> Document:
    """Return the document of a config file that is to be saved in `folder`."""

    def move(path: str) -> str:
        with suppress(ValueError):  # on another drive
            if not Path(path).is_absolute():
                return os.path.relpath(Path(path).resolve(), folder.resolve())
        return str(Path(path).resolve())

    return with_moved_paths(config.document(), move)


def _read_document(source: str | Path) -> Document:
    path = Path(source)
    if isinstance(source, str) and source in shipped_configs():
        path = _SHIPPED / f"{source}.toml"
    elif re.fullmatch(r"[\w-]*", str(source)) and not path.is_file():
        unknown = unknown_name("shipped config", str(source), shipped_configs())
        raise InputError(f"{source}: no such file, and an {unknown}")
    with located(path):
        document = parse_toml(read_text(path))
        refuse_newer(document.get("version"), VERSION)
        checked = _checked(document).document()
    return with_moved_paths(checked, lambda name: str(path.parent / os.path.expanduser(name)))  # noqa: PTH111


def parse_toml(text: str) -> Document:
    if len(text) > _MOST_CHARACTERS:
        raise InputError(f"over the limit of {_MOST_CHARACTERS:,} characters for a config")
    try:
        document = tomllib.loads(text)
        deepcopy(document)  # fails as later steps would, if dotted keys nest too deeply
    except RecursionError:
        raise InputError("not valid TOML: nested too deeply") from None
    except ValueError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1].strip() if number else ""
        raise InputError(f"not valid TOML: {error}{_advice(line)}") from None
    if not document:
        raise InputError("holds no settings")
    return document


def _advice(line: str) -> str:
    hints = {
        r"=\s*\d+,\d": "write numbers with a decimal point and no separators",
        "[\u2018\u2019\u201c\u201d]": "use straight quotes",
        r'"[^"]*\\': "put a Windows path in single quotes",
        r"=\s*(True|False|TRUE|FALSE)": "write true and false in lower case",
        r"=\s*(?!true|false)[^\W\d]": "put text in quotes",
        "\u00a0": "it holds a no-break space",
    }
    found = [hint for pattern, hint in hints.items() if re.search(pattern, line)]
    return "; ".join([f": {quoted(line)}", *found[:1]]) if line else ""


def _checked(document: Document) -> Config:
    config = Config(**document)
    _listed_mix(config)
    return config


def _culprit(document: Document, overrides: Sequence[Override], error: InputError) -> str:
    """Find the first override with which the error appears."""
    for count, override in enumerate(overrides, 1):
        try:
            _checked(overridden(document, overrides[:count]))
        except InputError as earlier:
            if str(earlier) == str(error):
                return override.place
    return "settings"


def leaves(table: Mapping[str, Any], above: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    for key, value in table.items():
        if isinstance(value, dict) and value:
            yield from leaves(value, (*above, key))
        else:
            yield (*above, key), value


def overridden(document: Document, overrides: Sequence[Override]) -> Document:
    result = deepcopy(document)
    for path, value, _ in overrides:
        if value is not False and value is not None and path[-2:] in _DISPLACES:
            table, _ = _slot(result, path)
            for key in _DISPLACES[path[-2:]]:
                table.pop(key, None)
    for path, value, _ in overrides:
        table, slot = _slot(result, path)
        table[slot] = deepcopy(value)
    return result


def _slot(document: Document, path: KeyPath) -> tuple[Any, Any]:
    """Return the table or list that holds the path's last step, and the key or index there."""
    holder: Any = None
    slot: Any = None
    inner: Any = document
    for depth, step in enumerate(path):
        holder, slot, above = inner, step, ".".join(path[:depth])
        if isinstance(holder, list):
            if not (step.isdecimal() and int(step) < len(holder)):
                raise InputError(f"{above} has {len(holder)} entries, from 0, and no {step!r}")
            slot = int(step)
            inner = holder[slot]
        elif not isinstance(holder, dict):
            raise InputError(f"{above} is a value, not a table")
        elif depth < len(path) - 1:
            inner = holder.setdefault(step, {})
    return holder, slot


def with_moved_paths(document: Document, move: Callable[[str], str]) -> Document:
    """Apply `move` to every file or folder that a valid document names."""

    def in_name(name: Any) -> Any:
        """Schedulers, objectives and the like may name a file."""
        if not isinstance(name, str) or name in SCHEDULERS:
            return name
        parsed = SchedulerName.parse(name)
        if parsed.is_user_code and parsed.argument:
            return f"{move(parsed.base)}:{parsed.argument}"
        return (
            f"{parsed.base}:{move(parsed.argument)}" if parsed.files and parsed.argument else name
        )

    result = deepcopy(document)
    for scenario in (result, *result.get("mix", ())):
        workload, arrivals = scenario.get("workload", {}), scenario.get("arrivals", {})
        for key in workload.keys() & {"source", "training_source"}:
            if workload[key] not in BUILT_IN and not is_address(workload[key]):
                workload[key] = move(workload[key])
        for table in (arrivals, scenario.get("signal", {})):
            if "file" in table:
                table["file"] = move(table["file"])
        for key in scenario.keys() & {"processes", "sources"}:
            scenario[key] = [*map(in_name, scenario[key])]
        if "pools_file" in scenario:
            scenario["pools_file"] = move(scenario["pools_file"])
    training, compare = result.get("training", {}), result.get("compare", {})
    start = training.get("start_from")
    training.update({key: in_name(value) for key, value in training.items()})
    if isinstance(start, str) and not SchedulerName.parse(start).policy_folder:
        training["start_from"] = move(start)
    if "teachers" in training:
        training["teachers"] = [*map(in_name, training["teachers"])]
    for table in (compare, compare.get("groups", {})):
        for key, value in table.items():
            table[key] = [*map(in_name, value)] if isinstance(value, list) else in_name(value)
    if "parameters" in result:
        result["parameters"] = {in_name(name): v for name, v in result["parameters"].items()}
    return result
