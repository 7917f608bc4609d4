"""Pools from Spark's fairscheduler.xml and from flags."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal
from xml.etree.ElementTree import Element

from sched_sim import Pool
from workloads import InputError
from workloads.io.errors import located, quoted, unknown_name, warn_about
from workloads.io.text import read_text
from workloads.io.xml import parse_xml

_PROPERTIES = ("schedulingMode", "weight", "minShare")
_KEYS_OF_SPARK = {"minshare": "min_share", "schedulingmode": "mode"}


def read_pools(path: str | Path) -> list[Pool]:
    """Read the file as Spark does: a value that it cannot use gets a warning and the default."""
    with located(path):
        if not (text := read_text(path)).strip():
            raise InputError("the file is empty")
        if not (elements := list(parse_xml(text).iter("pool"))):
            raise InputError(
                "holds no <pool>; Spark's fairscheduler.xml is meant, and not YARN's queues"
            )
        pools: dict[str, Pool] = {}
        for position, element in enumerate(elements, 1):
            if not (name := element.get("name")):
                warn_about(path, [f"pool number {position} has no name, and is ignored"])
                continue
            doubts = ["is defined again, and the last one counts"] if name in pools else []
            with located(f"pool {quoted(name)}"):
                pools[name] = _pool(name, element, doubts)
            warn_about(f"{path}: pool {quoted(name)}", doubts)
    return list(pools.values())


def _pool(name: str, element: Element, doubts: list[str]) -> Pool:
    texts = dict.fromkeys(_PROPERTIES, "")
    for child in element:
        if (tag := child.tag) not in texts:
            doubts.append(f"Spark ignores the {unknown_name('element', tag, _PROPERTIES)}")
        elif texts[tag]:
            raise InputError(f"has two <{tag}> elements")
        else:
            texts[tag] = (child.text or "").strip()
    doubts += [
        f"Spark ignores the attribute {key}; write <{key}>...</{key}>"
        for key in _PROPERTIES
        if key in element.attrib
    ]

    def whole(tag: str, default: int) -> int:
        if re.fullmatch(r"[+-]?\d{1,10}", texts[tag]):
            return int(texts[tag])
        if texts[tag]:
            doubts.append(f"{tag} {quoted(texts[tag])} is no whole number, so Spark uses {default}")
        return default

    written = texts["schedulingMode"]
    if written.lower() not in ("", "fifo", "fair"):
        doubts.append(f"schedulingMode {quoted(written)} is not FIFO or FAIR, so Spark uses FIFO")
    mode: Literal["fifo", "fair"] = "fair" if written.lower() == "fair" else "fifo"
    weight, min_share = whole("weight", 1), whole("minShare", 0)
    return Pool(name=name, weight=weight, min_share=max(min_share, 0), mode=mode)


def parse_pool(text: str) -> Pool:
    """Read NAME:KEY=VALUE,KEY=VALUE. Spark's spelling of the keys is taken too."""
    name, _, settings = text.partition(":")
    pairs = [part.partition("=") for part in settings.split(",") if part.strip()]
    if "=" in name or not name.strip() or not all(equals for _, equals, _ in pairs):
        raise InputError("write it as NAME:KEY=VALUE,KEY=VALUE, as in etl:weight=2,cap=64")
    values: dict[str, Any] = {}
    for written, _, value in pairs:
        key = written.strip().lower().replace("-", "_")
        values[_KEYS_OF_SPARK.get(key, key)] = value.strip().lower()
    values["name"] = name.strip()
    return Pool(**values)


def merged(pools: Iterable[Pool]) -> tuple[Pool, ...]:
    """Lay what a later pool sets over an earlier pool of the same name."""
    settings: dict[str, dict[str, Any]] = {}
    for pool in pools:
        settings.setdefault(pool.name, {}).update(pool.model_dump(exclude_unset=True))
    return tuple(Pool(**values) for values in settings.values())
