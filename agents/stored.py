"""Reading the versioned JSON files that this package writes."""

import json
from importlib.resources.abc import Traversable
from typing import Any, TypeVar

from sched_sim.settings import Settings
from workloads import InputError
from workloads.io.errors import located, refuse_newer

S = TypeVar("S", bound=Settings)


def read_bytes(path: Traversable) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None


def parse_stored(content: bytes | str, place: object, model: type[S]) -> S:
    """Parse a document whose `format` and newest `version` are the defaults of `model`."""
    name, newest = (model.model_fields[key].default for key in ("format", "version"))
    try:
        document: Any = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: is truncated or not JSON: {error}") from None
    if not isinstance(document, dict) or document.get("format") != name:
        raise InputError(f"{place}: is not a {name} file")
    with located(place):
        refuse_newer(document.get("version"), newest)
        return model(**document)
