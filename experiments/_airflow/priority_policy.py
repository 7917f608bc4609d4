"""An Airflow cluster policy that sets the weights in priorities.json, which lies beside it.

It needs nothing but Airflow. Whatever goes wrong here is logged, and the DAG is parsed as it is.
"""

from __future__ import annotations

import json
import logging
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

_log = logging.getLogger(__name__)


@lru_cache(maxsize=1)
def _stored() -> Any:
    try:
        return json.loads(Path(__file__).with_name("priorities.json").read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        _log.warning("All tasks keep their own priorities: %s", error)
        return {"priorities": {}}


def _set_priority(task: Any) -> None:
    weight = _stored()["priorities"].get(task.dag_id, {}).get(task.task_id)
    if weight is None:
        return
    if type(weight) is not int or abs(weight) >= 2**31:
        raise ValueError(f"{weight!r} is no 32-bit integer")
    if task.priority_weight not in (1, _stored().get("own_weights", {}).get(task.dag_id)):
        return  # someone has set it since
    if hasattr(task, "partial_kwargs"):
        # A mapped task. In Airflow 2.10, its setter stores a value that its getter refuses.
        task.partial_kwargs["weight_rule"] = "absolute"
    elif hasattr(getattr(task, "weight_rule", None), "get_weight"):  # as in Airflow 2
        from airflow.task.priority_strategy import validate_and_load_priority_weight_strategy

        task.weight_rule = validate_and_load_priority_weight_strategy("absolute")
    else:
        task.weight_rule = "absolute"
    task.priority_weight = weight


def task_policy(task: Any) -> None:
    try:
        _set_priority(task)
    except Exception as error:
        _log.warning("%r keeps its own priority: %r", task, error)


def after(existing: Callable[[Any], None] | None) -> Callable[[Any], None]:
    """Return a policy that applies an existing one first."""

    def both(task: Any) -> None:
        if existing:
            existing(task)
        task_policy(task)

    return both
