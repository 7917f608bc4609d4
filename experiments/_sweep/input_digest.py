"""A digest of the files that a comparison reads, so that a sweep notices when they change."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from agents.registry import resolve
from agents.user_code import names_user_code
from experiments._compare.compare import default_schedulers
from experiments._config.named_files import files_of
from experiments._config.settings import Config
from experiments._systems.lookup import SYSTEM_SETTINGS
from sched_sim import Scenario
from workloads import BUILT_IN
from workloads.io.errors import located


class InputDigest:
    """Reads each file once. What lies in `out` is no input, even inside a workload's folder."""

    def __init__(self, out: Path) -> None:
        self._out = out.resolve()
        self._known: dict[Path, bytes] = {}

    def of(self, config: Config, scenario: Scenario) -> str:
        digests = [self._digest(path) for path in _inputs(config, scenario)]
        return hashlib.sha256(b"".join(digests)).hexdigest()

    def _digest(self, path: Path) -> bytes:
        if path not in self._known:
            digest = hashlib.sha256()
            for file in self._files_in(path):
                with located(file), file.open("rb") as content:
                    digest.update(bytes(file.relative_to(path)))
                    digest.update(hashlib.file_digest(content, "sha256").digest())
            self._known[path] = digest.digest()
        return self._known[path]

    def _files_in(self, path: Path) -> list[Path]:
        found = sorted(path.rglob("*")) if path.is_dir() else [path]
        return [f for f in found if f.is_file() and not f.resolve().is_relative_to(self._out)]


def _inputs(config: Config, scenario: Scenario) -> Iterator[Path]:
    sources = (config.workload.source, config.workload.training_source)
    yield from (Path(source) for source in sources if source and source not in BUILT_IN)
    files = config.arrivals.file, config.pools_file, config.signal and config.signal.file
    yield from (Path(file) for file in files if file)
    for name in (*config.processes, *config.sources, *config.compare.metrics):
        yield from files_of(name)
    members = [member for group in config.compare.groups.values() for member in group]
    for name in (*(config.compare.schedulers or default_schedulers(scenario)), *members):
        if name in SYSTEM_SETTINGS:
            continue
        resolve(name)  # refuses a wrong name, and imports what a user's file imports
        yield from files_of(name)
        for value in config.parameters.get(name, {}).values():
            if isinstance(value, str) and names_user_code(value):
                yield from files_of(value)
