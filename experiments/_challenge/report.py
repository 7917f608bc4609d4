"""The report of `challenge`: how often a scheduler loses, and configs of where it loses most."""

from pathlib import Path
from typing import Self

import numpy as np
import tomli_w
from pydantic import model_validator

from agents.stored import parse_stored, read_bytes
from experiments._challenge.search import Case, Challenge
from experiments._config.files import Document
from experiments._config.settings import VERSION
from experiments._report.report import Files, JsonReport
from experiments._text import Blocks, Table, percent
from sched_sim.settings import Settings
from workloads import InputError

_BEST = "the best of them"
_ALL_SEQUENCES = 10
_HEADINGS = ("scenarios", "JCT ratio", "over 1.05", "over 1.15", "largest", "p99 > 1.5")


class WorstCase(Settings):
    """The fields of a `Case`, with the rival that wins it and the ratio to that."""

    ratio: float
    rival: str
    settings: Document
    mean_jct_s: dict[str, float]
    p99_jct_s: dict[str, float]


class Findings(Settings):
    """`against` has a tally for each rival, in the order of the table's headings."""

    format: str = "dag-sched-sim challenge"
    version: int = 2
    scheduler: str
    against: dict[str, dict[str, int | float]]
    worst: list[WorstCase]

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        if _BEST not in self.against or any(
            len(t) != len(_HEADINGS) for t in self.against.values()
        ):
            raise InputError("is damaged: a tally is missing or incomplete")
        return self


def findings_of(found: Challenge, name: str) -> Findings:
    rivals = dict.fromkeys(rival for case in found.drawn for rival in list(case.mean_jct_s)[1:])
    pairs = {rival: [(c, rival) for c in found.drawn if rival in c.mean_jct_s] for rival in rivals}
    pairs[_BEST] = [(case, case.winner) for case in found.drawn]
    against = {rival: _tally(name, own) for rival, own in pairs.items()}
    worst = [WorstCase(ratio=c.ratio, rival=c.winner, **c._asdict()) for c in found.worst]
    return Findings(scheduler=name, against=against, worst=worst)


def _tally(name: str, pairs: list[tuple[Case, str]]) -> dict[str, float]:
    means = np.array([case.mean_jct_s[name] / case.mean_jct_s[rival] for case, rival in pairs])
    tails = np.array([case.p99_jct_s[name] / case.p99_jct_s[rival] for case, rival in pairs])
    return {
        "scenarios": len(pairs),
        "geometric_mean_ratio": float(np.exp(np.log(means).mean())),
        "over_5_percent_behind": int((means > 1.05).sum()),
        "over_15_percent_behind": int((means > 1.15).sum()),
        "largest_ratio": float(means.max()),
        "p99_over_1.5_times": int((tails > 1.5).sum()),
    }


class ChallengeReport(JsonReport[Findings]):
    marker, model = "challenge.json", Findings

    @classmethod
    def load(cls, folder: Path) -> Self:
        content = read_bytes(folder / cls.marker)
        if b'"format":' not in content:  # version 1 did not name it
            content = content.replace(b"{", b'{"format": "dag-sched-sim challenge",', 1)
        return cls(parse_stored(content, folder / cls.marker, Findings))

    def blocks(self, is_full: bool = False) -> Blocks:
        found, best = self.value, self.value.against[_BEST]
        change = best["geometric_mean_ratio"] - 1
        answer = (
            f"Over {best['scenarios']:,} random scenarios, the mean job completion time (JCT) of "
            f"{found.scheduler} is {percent(change)} {'above' if change > 0 else 'below'} that of "
            f"each one's best rival. It is over 5% behind in {best['over_5_percent_behind']:,}."
        )
        tallies = [["against", *_HEADINGS]]
        for rival, tally in found.against.items():
            cells = (f"{v:.3f}" if isinstance(v, float) else f"{v:,}" for v in tally.values())
            tallies.append([rival, *cells])
        if not found.worst:
            return [answer, Table(tallies)]
        answer += (
            f" The worst that the search found is {found.worst[0].ratio:.2f} times that of "
            f"{found.worst[0].rival}."
        )
        cases = [["config", "ratio", "rival", "scenario"]]
        for rank, case in enumerate(found.worst, 1):
            cases.append(
                [f"case-{rank}", f"{case.ratio:.2f}", case.rival, _describe(case.settings)]
            )
        title = "The worst scenarios, measured again on fresh sequences"
        return [answer, Table(tallies), Table(cases, (0, 2, 3), title)]

    def exports(self) -> Files:
        """A config for each case, and `mix.toml` with all of them, to train or tune on."""
        worst, configs = self.value.worst, dict[str, Document]()
        for rank, case in enumerate(worst, 1):
            names = [case.rival, self.value.scheduler]
            settings = {"schedulers": names, "baseline": case.rival, "sequences": _ALL_SEQUENCES}
            configs[f"case-{rank}.toml"] = case.settings | {"compare": settings}
        if worst:
            configs["mix.toml"] = {"mix": [case.settings for case in worst]}
        return {name: tomli_w.dumps({"version": VERSION} | each) for name, each in configs.items()}


def _describe(settings: Document) -> str:
    arrivals, cluster = settings["arrivals"], dict(settings["cluster"])
    jobs = f"load {arrivals['load']}" if "load" in arrivals else f"a batch of {arrivals['jobs']}"
    numbers = [f"{k} {cluster.pop(k):g}" for k in ("executors", "move_delay_s") if k in cluster]
    return ", ".join([settings["workload"]["source"], jobs, *numbers, *cluster])
