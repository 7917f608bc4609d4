"""A folder of saved answers, in files of any name."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from workloads._readers.airflow.answers import History, Instance, Page, Task, parse_answer
from workloads.io.archives import Progress, is_hidden
from workloads.io.errors import InputError, counted, located, quoted
from workloads.io.text import TextFile

_DRIFT = 0.05  # by which a total may grow while its pages are saved


def _files(folder: Path) -> Iterator[tuple[str, Path]]:
    for path in sorted(folder.rglob("*")):
        if not is_hidden(name := path.relative_to(folder).as_posix()) and path.is_file():
            yield name, path


def _head(path: Path) -> str:
    with suppress(InputError, OSError):  # the caller lists it as ignored
        return TextFile(path).head.lstrip()
    return ""


def looks_like_airflow(folder: Path) -> bool:
    heads = (_head(path) for _, path in _files(folder))
    return any(head[:1] == "{" and re.search(r'"task_instances"\s*:', head) for head in heads)


def read_saved(folder: Path, progress: Progress | None) -> History:
    history, files = History(), dict(_files(folder))
    pages: dict[str, Page] = {}
    graphs: dict[str, list[Task]] = {}
    for done, (name, path) in enumerate(files.items(), 1):
        if path.suffix.lower() == ".json" or _head(path)[:1] == "{":
            with located(name):
                text = TextFile(path).read()
                answer = parse_answer(text) if text.lstrip()[:1] != "[" else None
            if answer and (page := answer.page()):
                history.add([answer])
                pages[name] = page
                if answer.tasks:
                    graphs[name] = answer.tasks
        if progress:
            progress(done, len(files))
    if ignored := [name for name in files if name not in pages]:
        others = counted(len(ignored), "other file")
        history.warnings.append(
            f"read only Airflow's answers, and ignored {others}, such as {quoted(ignored[0])}"
        )
    _check_pages(pages)
    history.graphs = _by_dag(graphs, history)
    return history


def _check_pages(pages: Mapping[str, Page]) -> None:
    """A page does not say what was asked for, so those with the same total must add up."""
    names = {page: name for name, page in pages.items() if len(page.keys) < page.total}
    entries: dict[tuple[str, int], set[object]] = defaultdict(set)
    for page in names:
        entries[page.kind, page.total] |= page.keys
    for page, name in names.items():
        count = len(entries[page.kind, page.total])
        if count % page.total == 0:
            continue
        near = [
            keys
            for (kind, total), keys in entries.items()
            if kind == page.kind and abs(total - page.total) <= _DRIFT * page.total
        ]
        if count > page.total or len(set().union(*near)) < page.total:
            raise InputError(
                f"{name}: a page is missing: the answer has {page.total:,} "
                f"{page.kind.replace('_', ' ')} in all, and {count % page.total:,} are here; save "
                "the others with ?offset=N"
            )


def _by_dag(graphs: Mapping[str, list[Task]], history: History) -> dict[str, list[Task]]:
    """A list of tasks does not name its DAG. Its task ids tell, or else its file or the times."""
    files_with: dict[str, list[str]] = defaultdict(list)
    for name, tasks in graphs.items():
        for task in tasks:
            files_with[task.task_id].append(name)
    instances: dict[str, list[Instance]] = defaultdict(list)
    for instance in history.instances.values():
        instances[instance.dag_id].append(instance)
    shares: dict[str, dict[str, float]] = {}
    closest: dict[str, float] = defaultdict(float)
    for dag, own in instances.items():
        ids = {instance.task_id for instance in own}
        common = Counter(name for task in ids for name in files_with.get(task, ()))
        shares[dag] = {n: both / (len(ids) + len(graphs[n]) - both) for n, both in common.items()}
        for name, share in shares[dag].items():
            closest[name] = max(closest[name], share)
    found = {}
    for dag, own_shares in shares.items():
        named = [name for name in own_shares if _dag_in(name, instances) == dag]
        names = named or [name for name, share in own_shares.items() if share == closest[name]]
        if not names:
            continue
        best = max(own_shares[name] for name in names)
        names = [name for name in names if own_shares[name] == best]
        if any(graphs[name] != graphs[names[0]] for name in names):
            names = [n for n in names if _agrees(graphs[n], instances[dag])] or names
        if other := next((name for name in names if graphs[name] != graphs[names[0]]), None):
            raise InputError(
                f"{names[0]} and {other} both fit the DAG {quoted(dag)}, and differ; put the DAG's "
                "id in the name of its file of tasks"
            )
        found[dag] = graphs[names[0]]
    return found


def _dag_in(name: str, dags: Mapping[str, object]) -> str | None:
    """The longest id of a DAG that stands in a file's name as whole words."""
    path = name.removesuffix(".json")
    starts = [0, *(found.end() for found in re.finditer(r"[\W_]", path))]
    ends = [*(start - 1 for start in starts[1:]), len(path)]
    parts = (path[start:end] for start in starts for end in ends if start < end)
    return max((part for part in parts if part in dags), key=len, default=None)


def _agrees(tasks: Sequence[Task], instances: Sequence[Instance]) -> bool:
    """Whether no task started before one of its parents did."""
    starts = {(i.dag_run_id, i.task_id): i.start_date for i in instances if i.start_date}
    children = {task.task_id: task.downstream_task_ids or () for task in tasks}
    return all(
        starts.get((run, child), start) >= start
        for (run, parent), start in starts.items()
        for child in children.get(parent, ())
    )
