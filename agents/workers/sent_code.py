"""A user's modules as source text, for workers that cannot see the user's files."""

import linecache
import site
import sys
import sysconfig
from collections.abc import Mapping
from contextlib import suppress
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, spec_from_loader
from pathlib import Path
from typing import NamedTuple

OWN_PACKAGES = ("agents", "experiments", "sched_sim", "workloads")
OWN_FOLDER = Path(__file__).parents[2]  # that holds them


class Source(NamedTuple):
    file: str
    text: bytes


def users_sources() -> dict[str, Source]:
    """Return the imported modules that are neither installed nor ours, by name."""
    libraries = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
    sources = {}
    for name, module in list(sys.modules.items()):
        if name == "__main__" or name.partition(".")[0] in OWN_PACKAGES:
            continue
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and file.endswith(".py") and not file.startswith(libraries):
            with suppress(OSError):
                sources[name] = Source(file, Path(file).read_bytes())
    return sources


def make_importable(sources: Mapping[str, Source]) -> None:
    """In a worker: let these modules be imported, unless it has its own of the same name."""
    others = [finder for finder in sys.meta_path if not isinstance(finder, _Finder)]
    sys.meta_path[:] = [*others, _Finder(sources)]
    for file, text in sources.values():  # for tracebacks
        linecache.cache[file] = (len(text), None, decode_source(text).splitlines(True), file)


def sent_spec(name: str) -> ModuleSpec | None:
    return next((f.find_spec(name) for f in sys.meta_path if isinstance(f, _Finder)), None)


class _Finder(MetaPathFinder):
    def __init__(self, sources: Mapping[str, Source]) -> None:
        self._sources = sources

    def find_spec(
        self, fullname: str, path: object = None, target: object = None
    ) -> ModuleSpec | None:
        if fullname in self._sources:
            return spec_from_loader(fullname, _Loader(self._sources[fullname]))
        if any(name.startswith(f"{fullname}.") for name in self._sources):
            return ModuleSpec(fullname, None, is_package=True)  # a folder without __init__.py
        return None


class _Loader(SourceLoader):
    def __init__(self, source: Source) -> None:
        self._source = source

    def get_filename(self, fullname: str) -> str:
        return self._source.file

    def get_data(self, path: str) -> bytes:
        return self._source.text
