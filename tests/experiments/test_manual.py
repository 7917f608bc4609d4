"""The manual's examples work, its links lead somewhere, and its reference is current."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

from experiments._config.files import mix_of, read_config
from workloads import Workload, generate, save

ROOT = Path(__file__).parents[2]


def example(language, page="docs/commands.md"):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)[1]


def test_the_example_config(cli):
    Path("example.toml").write_text(example("toml"))
    found = cli("compare --config example.toml --jobs 5 --sequences 1 --figures none --json").json
    assert found["schedulers"]["weighted-fair"]["parameters"] == {"alpha": -1}
    sources = [scenario.workload.source for scenario in mix_of(read_config("example.toml"))]
    assert sources == ["workflows", "synthetic"]


def follow(page, cli):
    """Do what a tutorial says, and return what each of its steps printed."""
    Path("examples").symlink_to(ROOT / "examples")
    text, printed = (ROOT / page).read_text("utf-8"), []
    for name, language, code in re.findall(
        r"(?:as `([\w.]+)`:\n\n)?```(\w+)\n(.*?)```", text, re.S
    ):
        if name:
            Path(name).write_text(code)
        elif language == "python":
            exec(code, {})
        elif language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                outcome = cli("", *shlex.split(line)[1:])
                assert outcome.status == 0, outcome.err
                printed.append(" ".join(outcome.out.split()))
    return printed


def test_the_researchers_tutorial(cli):
    *_, compared, swept, _ = follow("docs/tutorial-research.md", cli)
    assert "learned:runs/policy" in compared
    assert "of 3 points" in swept
    assert {path.parent.name for path in Path("runs").glob("*/report.html")} == {
        "first",
        "policy",
        "study",
        "loads",
    }
    assert b"/MediaBox [ 0 0 239.76 " in Path("runs/figures/jct-cdf.pdf").read_bytes()
    assert "\nOurs & " in Path("runs/figures/results.tex").read_text("utf-8")


@pytest.mark.spark
def test_the_engineers_tutorial(cli):
    listed, _, why, size, compared, settings = follow("docs/tutorial-spark.md", cli)
    assert "nightly-etl" in listed
    assert "join orders and customers without skew, which gives" in why
    assert "less than the present size" in size
    assert "below spark-fifo" in compared
    keys = [word.partition("=")[0] for word in settings.split() if word != "--conf"]
    assert keys == ["spark.plugins", "spark.jars", "spark.driver.extraClassPath"]


def test_the_page_on_workflows(cli):
    save(Workload(generate("random", 1, seed=3).jobs), "montage.json")
    single, streams = follow("docs/workflows.md", cli)
    assert "against heft" in single
    assert "learned" in streams


def test_the_generated_pages_are_up_to_date():
    pages = runpy.run_path(ROOT / "docs/generate.py")
    for name in ("api", "flags"):
        written = (ROOT / f"docs/{name}.md").read_text("utf-8")
        assert written == pages[f"{name}_page"](), "run `python docs/generate.py reference`"


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
