"""Each command's folder as a release wrote it, less its figures. Later ones must redraw them."""

import json
import shutil
from pathlib import Path

import pytest

from experiments._cli import main
from experiments._report.kinds import load_report
from experiments._text import as_text

KINDS = {
    "comparison": ("mean-jct.png", "To get this, set spark.scheduler.mode=FAIR"),
    "diagnosis": ("diagnosis.png", "`sched-sim validate` checks the replay"),
    "validation": ("validation.png", "The simulator predicts 2 of 2 jobs"),
    "explanation": ("decision.png", "Decision 0 of sequence 0"),
    "sizing": ("size.png", "Spark executors of 2 cores"),
    "threads": ("size.png", "Run dbt with `--threads"),
    "challenge": ("case-1.toml", "Over 2 random scenarios"),
}


@pytest.mark.parametrize("release", ["reports-1", "reports-2"])
@pytest.mark.parametrize("kind", KINDS)
def test_it_keeps_its_words_and_is_redrawn(tmp_path, release, kind):
    folder = shutil.copytree(Path(__file__).with_name(release) / kind, tmp_path / kind)
    (drawn, sentence), report = KINDS[kind], load_report(folder)
    assert sentence in " ".join(as_text(report.blocks()).split())
    stored = (folder / report.marker).read_bytes()
    (folder / drawn).unlink(missing_ok=True)
    with pytest.raises(SystemExit) as ended:
        main(["plot", str(folder)])
    assert not ended.value.code
    assert (folder / drawn).exists()
    assert (folder / report.marker).read_bytes() == stored


def test_a_validation_gives_the_figures_that_it_stored():
    folder = Path(__file__).with_name("reports-1") / "validation"
    stored = json.loads((folder / "validation.json").read_text())
    document = load_report(folder).document()
    assert {key: document[key] for key in stored} == stored | {"version": 2}


@pytest.mark.parametrize(
    ("kind", "key"),
    [
        ("explanation", "candidates"),
        ("explanation", "fair"),
        ("validation", "per_job"),
        ("challenge", "the best of them"),
        ("sizing", "spark"),
    ],
)
def test_a_damaged_one_is_refused(tmp_path, capsys, kind, key):
    folder = shutil.copytree(Path(__file__).with_name("reports-2") / kind, tmp_path / kind)
    marker = folder / load_report(folder).marker
    marker.write_text(marker.read_text().replace(f'"{key}"', '"other"', 1))
    with pytest.raises(SystemExit) as ended:
        main(["plot", str(folder)])
    assert (ended.value.code, "error: " in capsys.readouterr().err) == (2, True)
