"""Applying a config's filters, pool assignments and overlay to a workload."""

from collections.abc import Callable, Sequence
from datetime import datetime

from experiments._config.settings import WorkloadSettings, parse_moment
from workloads import InputError, Job, Workload
from workloads.edit.edits import first_arrival_s, in_pools, leaving_out, moved
from workloads.edit.selectors import Selector, label_of, parse_duration, parse_rule
from workloads.io.errors import located, warn_about


def shaped(workload: Workload, settings: WorkloadSettings) -> Workload:
    """Assign pools, then filter, then move what is left."""
    if settings.assign or settings.pool_by:
        rules = [parse_rule(text, "POOL") for text in settings.assign]
        _warn_if_unused("assign", [selector for _, selector in rules], workload)
        if (by := settings.pool_by) and not any(label_of(job, by) for job in workload.jobs):
            raise InputError(f"pool-by: no job of {workload.name} names its {by}")
        workload = in_pools(workload, rules, by)
    if filters := _filters(workload, settings):
        workload = leaving_out(workload, filters)
    if settings.overlay or settings.start:
        if len({label_of(job, "application") for job in workload.jobs}) == 1:
            warn_about(workload.name, ["has one application, so moving it changes nothing"])
        rules = [parse_rule(text, "TIME") for text in settings.start]
        with located("start"):
            starts = [(parse_duration(time), selector) for time, selector in rules]
            workload = moved(workload, settings.overlay, starts)
    return workload


def shaped_for_training(workload: Workload, settings: WorkloadSettings) -> Workload:
    """Selectors and times name parts of the test source, so only the general rules apply."""
    rules = settings.model_dump(include={"assign", "pool_by", "min_work_s"}, exclude_unset=True)
    return shaped(workload, WorkloadSettings(**rules))


def _filters(workload: Workload, settings: WorkloadSettings) -> dict[str, Callable[[Job], bool]]:
    """Return, by reason, the tests that leave a job out."""
    only, exclude = ([*map(Selector.parse, texts)] for texts in (settings.only, settings.exclude))
    _warn_if_unused("only", only, workload)
    _warn_if_unused("exclude", exclude, workload)
    filters: dict[str, Callable[[Job], bool]] = {}
    if only:
        fields = {selector.field for selector in only}
        filters["not selected"] = lambda job: {s.field for s in only if s.matches(job)} != fields
    if exclude:
        filters["excluded"] = lambda job: any(selector.matches(job) for selector in exclude)
    for key, reason in (("since", "before the window"), ("until", "after the window")):
        if (moment := getattr(settings, key)) is not None:
            with located(key):
                is_before = _arrives_before(parse_moment(moment), workload)
            filters[reason] = is_before if key == "since" else _negation(is_before)
    if least_s := settings.min_work_s:
        filters[f"with under {least_s:g} s of work"] = lambda job: job.work_s < least_s
    return filters


def _negation(test: Callable[[Job], bool]) -> Callable[[Job], bool]:
    return lambda job: not test(job)


def _arrives_before(moment: float | datetime, workload: Workload) -> Callable[[Job], bool]:
    if isinstance(moment, datetime):
        if any(isinstance(job.attributes.get("recorded_at_s", ""), str) for job in workload.jobs):
            raise InputError(f"{workload.name} records no dates; give a duration such as 2h")
        unix_s = moment.timestamp()
        return lambda job: float(job.attributes["recorded_at_s"]) < unix_s
    if all(job.arrival_s is None for job in workload.jobs):
        raise InputError(f"{workload.name} records no arrival times")
    first_s = first_arrival_s(workload.jobs)
    return lambda job: round((job.arrival_s or first_s) - first_s, 6) < moment


def _warn_if_unused(place: str, selectors: Sequence[Selector], workload: Workload) -> None:
    unused = [selector for selector in selectors if not any(map(selector.matches, workload.jobs))]
    warn_about(place, [selector.why_none(workload.jobs) for selector in unused])
