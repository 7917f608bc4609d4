"""A history of Airflow's, and what the commands stored about it."""

import shutil
from pathlib import Path

import pytest

from experiments._cli import main
from experiments._report.kinds import load_report
from experiments._text import as_text
from sched_sim import Scenario
from workloads import load

STORED = Path(__file__).with_name("airflow-1")


def test_the_history_keeps_its_limits_and_weights():
    assert Scenario(load(STORED / "history.json")).run("airflow").mean_jct_s == 140


@pytest.mark.parametrize(
    ("kind", "drawn", "sentence"),
    [("replay", "validation.png", "6 of 6 runs"), ("limits", "size.png", "the pool db 3 slots")],
)
def test_a_report_keeps_its_words_and_is_redrawn(tmp_path, kind, drawn, sentence):
    folder = shutil.copytree(STORED / kind, tmp_path / kind)
    assert sentence in " ".join(as_text(load_report(folder).blocks()).split())
    with pytest.raises(SystemExit) as ended:
        main(["plot", str(folder)])
    assert not ended.value.code
    assert (folder / drawn).exists()
