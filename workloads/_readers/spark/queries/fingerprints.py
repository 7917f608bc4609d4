"""Recognising a query, and its stages, when it runs again.

The plug-in's Fingerprints.java computes the same from the live events, and must change with this.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from hashlib import sha256

import msgspec
from msgspec import Raw, Struct

from workloads._readers.spark.events import StageInfo

_IDS = re.compile(r"#[0-9]+|id=[0-9]+|@[0-9a-f]+|0x[0-9a-f]+|Lambda\$[0-9]+")
_COLUMN = re.compile(r"(?<![A-Za-z0-9_])([A-Za-z0-9_]+)#[0-9]")
_DIGITS = re.compile(r"[0-9]+")


class _Operator(Struct, rename="camel"):
    node_name: str = ""
    simple_string: str = ""
    children: list["_Operator"] = []


class _Scope(Struct):
    name: str = ""


def of_query(plan: Raw | None, description: str) -> str:
    """Two digests of the first plan: of its operators and columns, and of its whole text.

    The first survives a changed literal or path. The second tells such variants apart.
    """
    operators = []
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        operators.append(msgspec.json.decode(plan or b"", type=_Operator))
    for operator in operators:
        operators.extend(operator.children)
    if not any(operator.node_name for operator in operators):
        return _pair([_DIGITS.sub("", description)], [description])
    shape = (
        " ".join([_DIGITS.sub("", each.node_name), *_COLUMN.findall(each.simple_string)])
        for each in operators
    )
    return _pair(shape, (_IDS.sub("", each.simple_string) for each in operators))


def of_job(stages: Sequence[StageInfo], description: str) -> str:
    """The same for a Spark job outside SQL, from its stages and their sizes.

    Call sites count only without a description, as PySpark loses them when threads overlap.
    """
    names = [description]
    names += (_operators(each) if description else each.stage_name or "" for each in stages)
    sizes = [str(stage.number_of_tasks) for stage in stages]
    return _pair((_DIGITS.sub("", name) for name in names), names + sizes)


class StageFingerprints:
    """Names the stages of one query by their operators, as its Spark jobs list them."""

    def __init__(self) -> None:
        self._by_rdd: dict[int, str] = {}
        self._uses: Counter[str] = Counter()

    def of(self, stage: StageInfo) -> str:
        # A stage that comes back under a new id, to be skipped, ends in the same RDD.
        rdd = -1 - stage.stage_id if stage.final_rdd is None else stage.final_rdd
        if rdd not in self._by_rdd:
            digest = _digest([_operators(stage)])[:6]
            self._by_rdd[rdd] = f"{digest}.{self._uses[digest]}"
            self._uses[digest] += 1
        return self._by_rdd[rdd]


def _operators(stage: StageInfo) -> str:
    return "\n".join(sorted({_scope_name(each.scope) for each in stage.all_rdds}))


def _scope_name(scope: str | None) -> str:
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(scope or "", type=_Scope).name
    return ""


def _pair(shape: Iterable[str], text: Iterable[str]) -> str:
    return f"{_digest(shape)}/{_digest(text)}"


def _digest(lines: Iterable[str]) -> str:
    return sha256("\n".join(lines).encode()).hexdigest()[:12]
