"""Users' names stay text in everything that we write, and the report needs nothing but itself."""

import csv
import shutil
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright

from agents import make_scheduler
from experiments import compare
from sched_sim import Cluster, Network, Scenario
from workloads import Constant, Job, Stage, Workload, save

JOBS = ["<img src=leak>", "<script>x()</script>", r"$\frac{$ & [b]", "_{{7*7}}"]
SCHEDULERS = ["=1+1", '"><b>$x^$']
WORKLOAD = Workload(
    [Job(name, [Stage(2, Constant(n), name=name)]) for n, name in enumerate([*JOBS, "\x1b[2J"], 1)],
    name="</dd><iframe src=leak>",
    executors=2,
    notes=("<style>*{display:none}</style> \x1b[31m",),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    schedulers = dict(zip(SCHEDULERS, map(make_scheduler, ["fifo", "fair"]), strict=True))
    path = tmp_path_factory.mktemp("report")
    compare(Scenario(WORKLOAD), schedulers, sequences=2).save(path, figures=["svg"])
    return path


def test_names_stay_text_in_figures(folder):
    def texts(name):
        return set(ElementTree.parse(folder / name).getroot().itertext())

    assert texts("gantt-1-1.svg") >= {*JOBS, r"\x1b[2J"}
    assert texts("jct-distribution.svg") >= set(SCHEDULERS)


@pytest.mark.parametrize("name", ["results.csv", "sequences.csv"])
def test_names_are_no_formulas(folder, name):
    with (folder / name).open(encoding="utf-8") as file:
        assert {row["scheduler"] for row in csv.DictReader(file)} == {"'=1+1", SCHEDULERS[1]}


def test_names_do_not_steer_the_terminal(cli):
    save(WORKLOAD, "odd.json")
    status, out, err = cli("inspect odd.json --job", JOBS[2])
    assert status == 0
    assert "\x1b" not in out + err
    assert r"</style> \x1b[31m" in err


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Open a report, which must make no request and log nothing."""
    page, events = browser.new_page(offline=True, viewport={"width": 390, "height": 900}), []
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda event: events.append(str(event)))
    page.on("request", lambda sent: sent.url.endswith("/report.html") or events.append(sent.url))
    expect.set_options(timeout=60_000)

    def open_report(folder):
        page.goto((folder / "report.html").as_uri(), timeout=120_000)
        page.wait_for_selector("body.drawn", timeout=120_000)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        return page

    yield open_report
    page.close()
    assert events == []


def point_at(page, across, down):
    page.locator("canvas").scroll_into_view_if_needed()
    box = page.locator("canvas").bounding_box()
    place = box["x"] + across * box["width"], box["y"] + down * box["height"]
    page.mouse.move(*place)
    return place


@pytest.mark.browser
def test_names_stay_text_while_the_report_is_explored(folder, visit):
    page = visit(folder)
    expect(page.locator(".answer")).to_contain_text(SCHEDULERS[0])
    assert page.locator("#schedulers button").all_text_contents() == SCHEDULERS
    assert set(page.locator(".ytick").all_text_contents()) >= set(SCHEDULERS)
    assert page.locator("img, iframe, b").count() == 0
    # Under fifo, job 1 has both executors from 1 s to 3 s of the run's 15 s.
    place = point_at(page, 2 / 15, 0.25)
    tip = f"Job 1: {JOBS[1]} {JOBS[1]} 1 task: 2 s, from 1 s Executor 0"
    expect(page.locator("#tip")).to_have_text(tip)
    page.mouse.click(*place)
    expect(page.locator("#followed")).to_contain_text(f"takes 3 s under {SCHEDULERS[0]}")
    page.locator("#schedulers button").last.click()
    expect(page.locator("#followed")).to_contain_text(f"under {SCHEDULERS[1]}")
    page.locator("#schedulers button").first.click()
    page.fill("#job", "7*7")
    page.press("#job", "Enter")
    expect(page.locator("#followed")).to_contain_text(f"Job 3: {JOBS[3]} arrives at 0 s")
    point_at(page, 0.9, 0.75)  # zoomed to that job's 10 s, where the whole run has the next one
    expect(page.locator("#tip")).to_contain_text("Job 3")


@pytest.mark.browser
def test_the_gantt_chart_shows_transfers(tmp_path, visit):
    join = Stage(1, Constant(1), parents=[0], name="join", input_bytes=[16])
    workload = Workload([Job("flow", [Stage(2, Constant(1), name="scan"), join])], executors=2)
    compare(Scenario(workload, cluster=Cluster(network=Network(bandwidth=1))), ["fifo"]).save(
        tmp_path
    )
    page, tips = visit(tmp_path), []
    for row in (0.25, 0.75):
        point_at(page, 0.5, row)
        tips += page.locator("#tip:visible").all_text_contents()
    assert [tip.splitlines()[1:3] for tip in tips] == [["join", "Data on its way: 8 s, from 1 s"]]
