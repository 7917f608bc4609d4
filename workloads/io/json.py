"""Parsing and checking JSON, with messages that say where it is wrong."""

import re
from typing import Any, TypeVar

import jiter
import msgspec

from workloads.io.errors import InputError

T = TypeVar("T")


def parse_json(text: str) -> Any:
    try:
        return jiter.from_json(text.encode(), allow_inf_nan=False, catch_duplicate_keys=True)
    except ValueError as error:
        cause, _, place = str(error).rpartition(" at ")
        raise InputError(
            f"{place.replace(' col', ', col')}: not valid JSON: {cause:.200}"
        ) from None


def validated(schema: type[T], value: object) -> T:
    """Turn parsed JSON into structs or dataclasses. A number may be in quotes."""
    try:
        return msgspec.convert(value, schema, strict=False)
    except msgspec.ValidationError as error:
        cause, *place = re.split(r" - at `(?:key` in `)?\$\.?(.*)`$", str(error))
        where = place[0] if place else "the document"
        raise InputError(f"{where}: {cause[:1].lower()}{cause[1:200]}") from None
