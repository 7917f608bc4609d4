"""Schedulers for the tests of the plug-in. They know a query by its label."""

import time

from sched_sim import Order, Scheduler


class NewestOnTwo(Scheduler):
    """The newest query goes first, and none gets over two slots."""

    def decide(self, view):
        labels = {job.attributes.get("query") for job in view.jobs}
        if "throw" in labels:
            raise RuntimeError("a bug\nin two lines")
        if "stall" in labels:
            time.sleep(1000)
        stages = [stage for stage in view.open_stages if stage.job.executors < 2]
        wanted = [stage for stage in stages if stage.job.attributes.get("query") != "unloved"]
        if wanted or not view.may_wait:
            return Order((wanted or stages)[-1], limit=2)
        return None
