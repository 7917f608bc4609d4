"""The manual's examples work, its links lead somewhere, and it names the whole API."""

import re
from importlib import import_module
from pathlib import Path

import pytest

from experiments._config.files import mix_of, read_config

ROOT = Path(__file__).parents[2]


def example(language, page="docs/commands.md"):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)[1]


def test_the_example_config(cli):
    Path("example.toml").write_text(example("toml"))
    found = cli("compare --config example.toml --jobs 5 --sequences 1 --figures none --json").json
    assert found["schedulers"]["weighted-fair"]["parameters"] == {"alpha": -1}
    sources = [scenario.workload.source for scenario in mix_of(read_config("example.toml"))]
    assert sources == ["workflows", "synthetic"]


@pytest.mark.parametrize("page", ["README.md", "docs/commands.md"])
def test_the_python_example(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(example("python", page), {})
    assert "mean JCT against fair" in capsys.readouterr().out
    assert len(list(Path("runs").glob("*/report.html"))) == 1


def test_the_api_page_has_exactly_the_public_names():
    sections = (ROOT / "docs/api.md").read_text("utf-8").split("\n## ")[1:]
    assert len(sections) == 7
    for section in sections:
        heading, *lines = section.splitlines()
        cells = "".join(line.split("|")[1] for line in lines if line.startswith("|"))
        public = import_module(heading.strip("`")).__all__
        assert sorted(re.findall(r"`(\w+)`", cells)) == sorted(public)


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
