"""A comparison as pandas DataFrames. Import this only when one is asked for: pandas is slow."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from experiments._compare.outcome import jct_s, wait_s
from experiments._compare.results import Results


def jobs_frame(results: Results) -> pd.DataFrame:
    setup, parts = results.setup, []
    for name, runs in results.runs.items():
        for sequence, run in zip(setup.sequences, runs, strict=True):
            jobs = run.jobs
            columns = {"scheduler": name, "sequence": sequence, "job": np.arange(len(jobs))}
            columns |= {field: setup.labels.of(field, jobs) for field in setup.labels.columns}
            columns |= {
                "arrival_s": jobs["arrival_s"],
                "wait_s": wait_s(jobs),
                "jct_s": jct_s(jobs),
                "work_s": jobs["work_s"],
                "slowdown": jct_s(jobs) / jobs["ideal_s"],
                "core_seconds": (setup.cluster.cores_per_slot or 1) * jobs["busy_s"],
                "is_warm_up": ~results.is_counted(run),
            }
            parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def table_frame(results: Results) -> pd.DataFrame:
    records = []
    for row in results.rows.values():
        against = row.against_baseline
        low, high = (against and against.change_interval) or (np.nan, np.nan)
        change = {"change": against.change if against else np.nan}
        records.append(asdict(row) | change | {"change_low": low, "change_high": high})
    return pd.DataFrame(records, pd.Index(list(results.rows), name="scheduler"))
