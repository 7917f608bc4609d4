"""The schedulers that users enter into a comparison, and the labels that they go by."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath

from agents.names import SHIPPED_POLICIES, SchedulerName
from agents.registry import full_name
from sched_sim import Scheduler
from sched_sim.runs import AnyScheduler, as_scheduler
from workloads import InputError
from workloads.io.errors import described, located, unknown_name

Schedulers = AnyScheduler | Iterable[AnyScheduler] | Mapping[str, AnyScheduler]
Selection = str | Sequence[str] | Mapping[str, str]  # labels, or the present labels by new ones


def by_label(schedulers: Schedulers) -> dict[str, str | Scheduler]:
    """Return full names and objects. Without a label, an object goes by the name of its class."""
    if isinstance(schedulers, str) or not isinstance(schedulers, Iterable):
        schedulers = [schedulers]
    is_labelled = isinstance(schedulers, Mapping)
    found: dict[str, str | Scheduler] = {}
    for key in schedulers:
        if is_labelled and not isinstance(key, str):
            raise InputError(f"schedulers: a label must be text, not {described(key)}")
        given = schedulers[str(key)] if isinstance(schedulers, Mapping) else key
        entrant: str | Scheduler
        if isinstance(given, str | os.PathLike):
            entrant, label = full_name(given), os.fspath(given)
        else:
            with located(key if is_labelled else "schedulers"):
                entrant = as_scheduler(given)
            label = type(entrant).__name__
        label = str(key) if is_labelled else label
        if label in found:
            raise InputError(f"the scheduler {label!r} is listed twice")
        found[label] = entrant
    return found


def selected(selection: Selection, known: Iterable[str]) -> dict[str, str]:
    """Return the new label of each chosen one, by its present label, in the chosen order."""
    labels = list(known)
    if isinstance(selection, Mapping):
        pairs = [(old, new) for new, old in selection.items()]
    else:
        pairs = [
            (each, each) for each in ([selection] if isinstance(selection, str) else selection)
        ]
    for old, new in pairs:
        if old not in labels:
            raise InputError(unknown_name("scheduler", str(old), labels))
        if not isinstance(new, str):
            raise InputError(f"a label must be text, not {described(new)}")
    if not pairs or len(dict(pairs)) < len(pairs):
        raise InputError("choose at least one scheduler, and none twice")
    return dict(pairs)


def without_paths(labels: Iterable[str]) -> dict[str, str]:
    """Return a selection whose labels suit a paper, such as `Mine` for `code/mine.py:Mine`."""
    listed = list(labels)

    def short(label: str, among_others: bool) -> str:
        name = SchedulerName.parse(label)
        if label in SHIPPED_POLICIES or not (name.files and name.argument):
            return label
        if name.is_user_code:
            return name.argument
        return f"{name.base} ({PurePath(name.argument).stem})" if among_others else name.base

    bases = [SchedulerName.parse(label).base for label in listed]
    new = [short(label, bases.count(base) > 1) for label, base in zip(listed, bases, strict=True)]
    return {
        own if new.count(own) == 1 else label: label for own, label in zip(new, listed, strict=True)
    }
