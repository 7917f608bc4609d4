"""What a challenge found, as figures, as text, and as configs."""

from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from experiments._challenge.search import Bout, Challenge
from experiments._config.random_scenarios import Table as Settings
from experiments._config.settings import VERSION
from experiments._text import Blocks, Table, percent
from workloads.io.files import write_atomically

_BEST = "the best of them"
_ALL_SEQUENCES = 10


def figures_of(found: Challenge, name: str) -> dict[str, Any]:
    rivals = dict.fromkeys(rival for bout in found.drawn for rival in list(bout.mean_jct_s)[1:])
    against = {
        rival: [(b, rival) for b in found.drawn if rival in b.mean_jct_s] for rival in rivals
    }
    against[_BEST] = [(bout, bout.winner) for bout in found.drawn]
    return {
        "version": 1,
        "scheduler": name,
        "against": {rival: _tally(name, pairs) for rival, pairs in against.items()},
        "worst": [{"ratio": b.ratio, "rival": b.winner, **b._asdict()} for b in found.worst],
    }


def _tally(name: str, pairs: list[tuple[Bout, str]]) -> dict[str, float]:
    means = np.array([bout.mean_jct_s[name] / bout.mean_jct_s[rival] for bout, rival in pairs])
    tails = np.array([bout.p99_jct_s[name] / bout.p99_jct_s[rival] for bout, rival in pairs])
    return {
        "scenarios": len(pairs),
        "geometric_mean_ratio": float(np.exp(np.log(means).mean())),
        "over_5_percent_behind": int((means > 1.05).sum()),
        "over_15_percent_behind": int((means > 1.15).sum()),
        "largest_ratio": float(means.max()),
        "p99_over_1.5_times": int((tails > 1.5).sum()),
    }


def save_configs(found: Challenge, folder: Path) -> None:
    """A config for each finding, and `mix.toml` with all of them, to train or tune on."""
    documents: dict[str, Settings] = (
        {"mix": {"mix": [bout.settings for bout in found.worst]}} if found.worst else {}
    )
    for rank, bout in enumerate(found.worst, 1):
        names = [bout.winner, next(iter(bout.mean_jct_s))]
        compare = {"schedulers": names, "baseline": bout.winner, "sequences": _ALL_SEQUENCES}
        documents[f"case-{rank}"] = bout.settings | {"compare": compare}
    for name, document in documents.items():
        write_atomically(folder / f"{name}.toml", tomli_w.dumps({"version": VERSION} | document))


def as_blocks(figures: dict[str, Any], folder: Path) -> Blocks:
    best, worst = figures["against"][_BEST], figures["worst"]
    change = best["geometric_mean_ratio"] - 1
    answer = (
        f"Over {best['scenarios']:,} random scenarios, the mean job completion time (JCT) of "
        f"{figures['scheduler']} is {percent(change)} {'above' if change > 0 else 'below'} that of "
        f"each one's best rival. It is over 5% behind in {best['over_5_percent_behind']:,}."
    )
    if worst:
        answer += (
            f" The worst that the search found is {worst[0]['ratio']:.2f} times that of "
            f"{worst[0]['rival']}: see `sched-sim compare --config {folder / 'case-1.toml'}`."
        )
    heading = [
        "against",
        "scenarios",
        "JCT ratio",
        "over 1.05",
        "over 1.15",
        "largest",
        "p99 > 1.5",
    ]
    tallies = [
        [rival, *(f"{v:.3f}" if isinstance(v, float) else f"{v:,}" for v in tally.values())]
        for rival, tally in figures["against"].items()
    ]
    cases = [
        [f"case-{rank}", f"{each['ratio']:.2f}", each["rival"], _describe(each["settings"])]
        for rank, each in enumerate(worst, 1)
    ]
    title = "The worst scenarios, measured again on fresh sequences"
    found = Table([["config", "ratio", "rival", "scenario"], *cases], (0, 2, 3), title)
    return [answer, Table([heading, *tallies]), found if cases else ""]


def _describe(settings: Settings) -> str:
    arrivals, cluster = settings["arrivals"], dict(settings["cluster"])
    jobs = f"load {arrivals['load']}" if "load" in arrivals else f"a batch of {arrivals['jobs']}"
    numbers = [f"{k} {cluster.pop(k):g}" for k in ("executors", "move_delay_s") if k in cluster]
    return ", ".join([settings["workload"]["source"], jobs, *numbers, *cluster])
