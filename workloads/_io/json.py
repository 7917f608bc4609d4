"""Parsing and checking JSON, with messages that say where it is wrong."""

import json
from collections import Counter
from typing import Any, TypeVar

import orjson
from pydantic import TypeAdapter, ValidationError

from workloads._io.errors import InputError, quoted

T = TypeVar("T")


def parse_json(text: str) -> Any:
    try:
        parsed = orjson.loads(text)
        json.loads(text, object_pairs_hook=_refuse_repeats)  # orjson keeps the last in silence
    except orjson.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{place}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
    return parsed


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    if len(fields := dict(pairs)) < len(pairs):
        key, count = Counter(key for key, _ in pairs).most_common(1)[0]
        name = fields.get("name") or fields.get("id")
        owner = f"the object {quoted(name)}" if isinstance(name, str) else "an object"
        raise InputError(f"{owner} has the key {quoted(key)} {count} times")


def validated(schema: TypeAdapter[T], value: object, root: str = "") -> T:
    try:
        return schema.validate_python(value)
    except ValidationError as error:
        faults = error.errors(include_url=False)
    # A misspelt key is both unknown and missing, and the unknown one is what its author can find.
    fault = next((fault for fault in faults if fault["type"] == "extra_forbidden"), faults[0])
    steps = (f"[{step}]" if isinstance(step, int) else f".{step:.80}" for step in fault["loc"])
    place = (root + "".join(steps)).lstrip(".") or "the document"
    causes = {"extra_forbidden": "unknown key", "missing": "this key is missing"}
    cause = causes.get(fault["type"]) or f"{fault['msg'].lower():.200}, not {fault['input']!r:.60}"
    raise InputError(f"{place}: {cause}")
