"""Users' names stay text in everything that we write, and the report needs nothing but itself."""

import csv
import shutil
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright

from agents import make_scheduler
from experiments import Comparison, compare
from sched_sim import Cluster, ExecutorClass, Network, Scenario
from workloads import Constant, Fixed, Job, Stage, Workload, save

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
    pages, events = [], []
    expect.set_options(timeout=60_000)

    def open_report(folder, **device):
        page = browser.new_page(offline=True, viewport={"width": 390, "height": 900}, **device)
        pages.append(page)
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(str(event)))
        page.on("request", lambda to: to.url.endswith("/report.html") or events.append(to.url))
        page.goto((folder / "report.html").as_uri(), timeout=120_000)
        page.wait_for_selector("body.drawn", timeout=120_000)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        return page

    yield open_report
    for page in pages:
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


FIRST_COME = "first come, first served, with a long label"


@pytest.fixture(scope="module")
def starving(tmp_path_factory):
    """In sequence 2, srpt lets `report 10` go first six times, so `report 1` takes 70 s."""
    seconds = {"report 10": 5, "report 1": 40}
    jobs = [Job(name, [Stage(4, Constant(each))]) for name, each in seconds.items()]
    calm = ((0, "report 10"), (100, "report 1"))
    rush = ((0, "report 10"), (500, "report 1"), *((500, "report 10"),) * 6, (900, "report 10"))
    workers = ExecutorClass(name="m5.2xlarge-general-workers", count=4, slots_per_machine=2)
    cluster = Cluster(classes=[workers], network=Network(bandwidth=1))
    scenario = Scenario(jobs, Fixed({0: calm, 1: calm, 2: rush}), cluster)
    path = tmp_path_factory.mktemp("starving")
    compare(scenario, {FIRST_COME: "fifo", "srpt": "srpt"}).save(path / "first", figures=["svg"])
    Comparison.load(path / "first").save(path / "loaded", figures=["svg"])
    return path / "loaded"


def shown_period(page):
    return page.evaluate("document.querySelector('#gantt > div').layout.xaxis.range")


@pytest.mark.browser
def test_the_slowest_job_is_a_click_away_and_stays_in_view_under_another_scheduler(starving, visit):
    page = visit(starving)
    lost = page.locator(".jobs").last.locator("tbody td").all_text_contents()
    assert lost == ["1: report 1", "srpt", "70.00", "40.00", "160.0", "2"]
    page.locator(".jobs").first.get_by_role("button", name="1: report 1").first.click()
    followed = page.locator("#followed")
    expect(followed).to_contain_text("report 1 arrives at 500 s, and takes 70 s under srpt")
    expect(page.locator("canvas")).to_be_in_viewport()
    point_at(page, 0.8, 0.1)
    expect(page.locator("#tip")).to_contain_text("from 530 s Executor 0 (machine 0)")
    page.locator("#schedulers button").first.click()
    page.fill("#job", "7")
    page.press("#job", "Enter")
    expect(followed).to_contain_text("takes 70 s under first come")
    page.locator("#schedulers button").last.click()
    page.fill("#job", "report 1")
    page.press("#job", "Enter")
    expect(followed).to_contain_text("Job 1: report 1 arrives")
    page.fill("#job", "2")
    page.press("#job", "Enter")
    expect(followed).to_contain_text("takes 5 s under srpt")
    assert shown_period(page)[1] < 510
    page.locator("#schedulers button").first.click()
    expect(followed).to_contain_text("takes 45 s under first come")
    assert shown_period(page)[0] <= 500 < 545 <= shown_period(page)[1]


@pytest.mark.browser
def test_on_a_phone_a_tap_follows_a_job_and_a_swipe_scrolls(starving, visit):
    page = visit(starving, has_touch=True, is_mobile=True)
    page.locator("canvas").scroll_into_view_if_needed()
    box = page.locator("canvas").bounding_box()
    x, y = box["x"] + 0.85 * box["width"], box["y"] + 0.6 * box["height"]
    page.touchscreen.tap(x, y)
    expect(page.locator("#followed")).to_contain_text("Job 1: report 1 arrives at 100 s")
    expect(page.locator("#tip")).to_be_visible()
    before, device = page.evaluate("scrollY"), page.context.new_cdp_session(page)
    y = page.locator("canvas").bounding_box()["y"] + 0.9 * box["height"]
    for step, kind in enumerate(["touchStart", *["touchMove"] * 5, "touchEnd"]):
        points = [] if kind == "touchEnd" else [{"x": x, "y": y - 20 * step}]
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert page.evaluate("scrollY") > before + 50


@pytest.mark.browser
def test_labels_fit_a_narrow_window_and_a_zoomed_tail_keeps_its_ticks(starving, visit):
    page = visit(starving)
    cut = """texts => texts.filter((text) => {
        const own = text.getBoundingClientRect();
        const frame = text.ownerSVGElement.getBoundingClientRect();
        return own.left < frame.left || own.right > frame.right
            || own.top < frame.top || own.bottom > frame.bottom;
    }).map((text) => text.textContent)"""
    assert page.locator(".main-svg text").count() > 50
    assert page.locator(".main-svg text").evaluate_all(cut) == []
    assert page.locator("#gantt .ytick").all_text_contents() == ["machine 0", "machine 1"]
    tail = page.locator("figure", has_text="Further left").locator(".js-plotly-plot").last
    tail.evaluate("plot => Plotly.relayout(plot, {'xaxis.range': [1.75, 1.85]}).then(() => 0)")
    expect(tail.locator(".xtick").nth(1)).to_be_attached()
