"""The files and folders that a config or a scheduler's name stands for."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from agents.names import SchedulerName
from agents.registry import full_name, resolve
from agents.tuning.parameters import read_parameters
from agents.workers.sent_code import users_sources
from experiments._config.files import with_moved_paths
from experiments._config.settings import Config
from workloads import InputError


def named_files(config: Config, schedulers: Iterable[str] = ()) -> list[Path]:
    """Return all that a run may read. Wrong names are left for the run to report."""
    paths: list[Path] = []

    def note(path: str) -> str:
        paths.append(Path(path))
        return path

    with_moved_paths(config.document(), note)
    settings = config.compare
    names = [*map(full_name, (*schedulers, *(settings.schedulers or ())))]
    names += [*config.processes, *config.sources]
    names += [*settings.metrics, *chain(*settings.groups.values())]
    names += [str(value) for own in config.parameters.values() for value in own.values()]
    for name in names:
        with suppress(InputError):
            if SchedulerName.parse(name).is_user_code or name.startswith("tuned:"):
                resolve(name)  # imports what a user's file imports
        with suppress(InputError):
            paths.extend(files_of(name))
    return paths


def files_of(name: str) -> Iterator[Path]:
    parsed = SchedulerName.parse(name)
    yield from parsed.files
    if file := parsed.parameter_file:
        yield from files_of(read_parameters(file).scheduler)
    elif parsed.is_user_code:
        for module, source in sorted(users_sources().items()):
            beside = Path(parsed.base).resolve().parent / module.partition(".")[0]
            if (
                Path(source.file) == beside.with_suffix(".py")
                or beside in Path(source.file).parents
            ):
                yield Path(source.file)
