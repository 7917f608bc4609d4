"""A tree search on forks: try each job for the next two offers, and let a heuristic finish."""

from collections.abc import Iterator

import numpy as np

from agents import make_scheduler
from sched_sim import Cluster, Fork, Order, Scenario, Scheduler, View
from workloads import batch, load


def choices(view: View) -> Iterator[Order]:
    """For each of the three smallest jobs, its stage with the longest path."""
    jobs = sorted((job for job in view.jobs if job.open_stages), key=lambda job: job.work_s)
    for job in jobs[:3]:
        yield Order(max(job.open_stages, key=lambda s: (s.is_runnable, s.critical_path_s)))


class TreeSearch(Scheduler):
    def __init__(self, depth: int = 2, base: str = "sjf-cp") -> None:
        self.depth, self.base = depth, make_scheduler(base)

    def decide(self, view: View) -> Order:
        return min(choices(view), key=lambda order: self.cost(view, order, self.depth))

    def cost(self, view: View, order: Order, depth: int) -> float:
        """The sum of the JCTs of the jobs in the view, if the best choices follow this one."""
        fork = Fork(view)  # the same seed, so that all branches meet the same luck
        fork.answer(order)
        if depth > 1 and (offer := fork.offer()):
            waiting = {job.number for job in offer.jobs}
            ended = sum(jct_s for number, jct_s in fork.jct_s.items() if number not in waiting)
            return ended + min(self.cost(offer, then, depth - 1) for then in choices(offer))
        fork.run(self.base)
        return sum(fork.jct_s.values())


def main(sequences: int = 10) -> dict[str, float]:
    scenario, jct_s = Scenario(load("synthetic"), batch(5), Cluster(executors=20)), {}
    for name, scheduler in {"sjf-cp": make_scheduler("sjf-cp"), "search": TreeSearch()}.items():
        jct_s[name] = np.mean([scenario.run(scheduler, k).mean_jct_s for k in range(sequences)])
        print(f"{name}: a mean JCT of {jct_s[name]:.1f} s")
    return jct_s


if __name__ == "__main__":
    main()
