"""Answers of Airflow's REST API, made up for a test."""

import json
from collections import defaultdict
from datetime import UTC, datetime, timedelta

ZERO = datetime(2025, 3, 1, tzinfo=UTC)


def moment(seconds):
    return None if seconds is None else (ZERO + timedelta(seconds=seconds)).isoformat()


class Answers:
    def __init__(self, version=3, **pools):
        self.version, self.pools = version, {"default_pool": 128, **pools}
        self.tasks, self.dags, self.runs, self.instances = {}, [], [], []

    def dag(self, name, children, weight=1, rules=None, **limits):
        self.dags.append({"dag_id": name, "max_active_tasks": 16, "max_active_runs": 16, **limits})
        self.tasks[name] = [
            {
                "task_id": task,
                "downstream_task_ids": own.split(),
                "priority_weight": weight[task] if isinstance(weight, dict) else weight,
                "trigger_rule": (rules or {}).get(task, "all_success"),
            }
            for task, own in children.items()
        ]

    def run(self, dag, name, created, start=None, state="success"):
        """The task instances that follow are this run's."""
        self._date = {"logical_date": None}
        times = {"start_date": moment(created if start is None else start)}
        if self.version == 2:
            self._date = {"execution_date": moment(created)}
        else:
            times["queued_at"] = moment(created)
        self.runs.append({"dag_id": dag, "dag_run_id": name, "state": state, **times})

    def task(self, name, queued, end, scheduled=None, start=None, **more):
        instance = {
            "dag_id": self.runs[-1]["dag_id"],
            "dag_run_id": self.runs[-1]["dag_run_id"],
            "task_id": name,
            "map_index": -1,
            "try_number": 0 if queued is None else 1,
            "state": "success",
            "pool": "default_pool",
            "pool_slots": 1,
            "priority_weight": 1,
            "queued_when": moment(queued),
            "start_date": moment(queued if start is None else start),
            "end_date": moment(end),
            "rendered_fields": {"bash_command": "mysql -phunter2"},
            "note": "hunter2",
            **self._date,
        }
        if self.version > 2:
            instance["scheduled_when"] = moment(queued if scheduled is None else scheduled)
        self.instances.append(instance | more)

    def listings(self):
        """By the path below the API's prefix: the key of the list, and all its entries."""
        pools = [{"name": name, "slots": slots} for name, slots in self.pools.items()]
        found = {"dags": ("dags", self.dags), "pools": ("pools", pools)}
        for dag, tasks in self.tasks.items():
            found[f"dags/{dag}/tasks"] = "tasks", tasks
            found[f"dags/{dag}/dagRuns"] = "dag_runs", [r for r in self.runs if r["dag_id"] == dag]
        tries = defaultdict(list)
        for each in self.instances:
            path = f"dags/{each['dag_id']}/dagRuns/{each['dag_run_id']}/taskInstances"
            tries[path, each["task_id"], each["map_index"]].append(each)
        for (path, task, index), own in tries.items():
            found.setdefault(path, ("task_instances", []))[1].append(own[-1])
            if len(own) > 1:
                middle = f"{task}/{index}" if index >= 0 else task
                found[f"{path}/{middle}/tries"] = "task_instances", own
        return found

    def save(self, folder, page=100):
        folder.mkdir(exist_ok=True)
        for number, (key, entries) in enumerate(self.listings().values()):
            size = len(entries) if key == "tasks" else page
            for at in range(0, len(entries), size):
                answer = {key: entries[at : at + size], "total_entries": len(entries)}
                (folder / f"{key}-{number}-{at}.json").write_text(json.dumps(answer))
        return folder


def nightly(nights=6, slots=2, version=3, weight=1):
    """Each night, Airflow's order leaves a long task of `etl` until its short ones have run."""
    answers = Answers(version, db=slots)
    answers.dag("etl", {"a": "end", "b": "end", "long": "", "end": ""}, weight)
    for night in range(nights):
        answers.run("etl", f"night-{night}", at := 1000 * night)
        heavy, light = ({"pool": "db", "priority_weight": n * weight} for n in (2, 1))
        answers.task("a", at, at + 40, **heavy)
        answers.task("b", at, at + 40, **heavy)
        wait = 40 if slots == 2 else 0
        answers.task("long", at + wait, at + wait + 100, scheduled=at, **light)
        answers.task("end", at + 40, at + 50, **light)
    return answers
