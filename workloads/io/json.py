"""Parsing and checking JSON, with messages that say where it is wrong."""

import json
import re
from collections import Counter
from typing import Any, TypeVar

import msgspec

from workloads.io.errors import InputError, quoted

T = TypeVar("T")


def parse_json(text: str) -> Any:
    data = text.encode()
    try:
        value = msgspec.json.decode(data)
        # Of two equal keys msgspec keeps the last, and then the value has lost a colon.
        if msgspec.json.encode(value).count(b":") < data.count(b":"):
            json.loads(text, object_pairs_hook=_refuse_repeated_keys)
    except RecursionError:
        raise InputError("not valid JSON: nested too deep") from None
    except msgspec.DecodeError as error:
        cause, *offset = re.split(r" \(byte ([0-9]+)\)", str(error))
        before = data[: int(offset[0]) if offset else None].decode(errors="ignore").split("\n")
        place = f"line {len(before)}, column {len(before[-1]) + 1}"
        cause = cause.removeprefix("JSON is malformed: ")
        raise InputError(f"{place}: not valid JSON: {cause:.200}") from None
    return value


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> None:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise InputError(f"not valid JSON: an object has the key {quoted(key)} twice")


def validated(schema: type[T], value: object) -> T:
    """Turn parsed JSON into structs or dataclasses. A number may be in quotes."""
    try:
        return msgspec.convert(value, schema, strict=False)
    except msgspec.ValidationError as error:
        cause, *place = re.split(r" - at `(?:key` in `)?\$\.?(.*)`$", str(error))
        where = place[0] if place else "the document"
        raise InputError(f"{where}: {cause[:1].lower()}{cause[1:200]}") from None
