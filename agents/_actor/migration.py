"""Bringing the architectures that earlier releases stored up to today's form."""

from typing import Any

# Version 1 did not name its columns.
_FIRST_COLUMNS = {
    "node": "tasks work_share log_work_share task_over_path path_share path_work_share warm_up "
    "work_over_joining slowdown children parents memory",
    "edge": "",
    "member": "remaining_work cluster_share weight slowdown",
    "offer": "offered offered_share offered_later jobs open_jobs backlog load idle_share "
    "pool_share executors move_delay reclaim has_source source_work source_executors is_warm",
    "job": "is_source remaining_work unstarted_work executors cluster_share idle incoming rank "
    "work_ahead slowdown age weight urgency ideal_time stages open_stages",
    "stage": "is_runnable wait task_time unclaimed workers time_left payoff joining "
    "path_work_share critical_path slowdown wasted_memory class_memory class_speed class_offered",
    "limit": "extra executors cluster_share share_of_most is_most left_over payoff time_left",
}
# With the paper's features, these came first, and the other columns were unused.
_FIRST_PAPER_COLUMNS = {
    "node": "work tasks",
    "edge": "",
    "member": "work executors",
    "offer": "offered jobs",
    "job": "is_source executors work",
    "stage": "work tasks wasted_memory",
    "limit": "limit",
}


def migrated(stored: dict[str, Any], version: int) -> dict[str, Any]:
    """`stored` is an architecture, or a recipe, which includes one."""
    if version == 1:
        stored = stored | {"columns": _first_columns(stored.get("features")), "two_way": False}
    if version <= 2:
        stored = {"paced": False, "least_odds": 0.0, "lead_per_repeat": 0.0} | stored
        stored.pop("own_job_first", None)  # the order of offers is now the same for all
    return stored


def _first_columns(features: object) -> dict[str, list[str]]:
    columns = {group: names.split() for group, names in _FIRST_COLUMNS.items()}
    if features == "paper":
        for group, names in _FIRST_PAPER_COLUMNS.items():
            used = [f"paper_{name}" for name in names.split()]
            columns[group] = used + ["unused"] * (len(columns[group]) - len(used))
    return columns
