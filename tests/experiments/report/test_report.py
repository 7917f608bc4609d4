"""Users' names stay text in everything that we write, and the report needs nothing but itself."""

import base64
import csv
import io
import os
import shutil
import subprocess
import threading
from functools import partial
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree

import pytest
from matplotlib.image import imread

from agents import make_scheduler
from experiments import compare
from sched_sim import Scenario
from workloads import Constant, Job, Stage, Workload, save

JOBS = ["<img src=leak>", "<script>x()</script>", r"$\frac{$ & [b]", "_{{7*7}}"]
SCHEDULERS = ["=1+1", '"><b>$x^$']
SECTIONS = [
    "Results",
    "Mean JCT",
    "JCT distribution",
    "JCT by job size",
    "Jobs in the system and utilisation",
    "Gantt charts",
    "Settings",
]
WORKLOAD = Workload(
    [Job(name, [Stage(2, Constant(n), name=name)]) for n, name in enumerate([*JOBS, "\x1b[2J"], 1)],
    name="</dd><iframe src=leak>",
    executors=2,
    notes=("<style>*{display:none}</style> \x1b[31m",),
)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.tags and data.strip():
            self.texts.append((self.tags[-1][0], data))

    def within(self, tag):
        return [text for holder, text in self.texts if holder == tag]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    schedulers = dict(zip(SCHEDULERS, map(make_scheduler, ["fifo", "fair"]), strict=True))
    path = tmp_path_factory.mktemp("report")
    compare(Scenario(WORKLOAD), schedulers, sequences=2).save(path, figures=["svg"])
    return path


def check_report(html):
    page = Page(html)
    tags = [tag for tag, _ in page.tags]
    assert page.within("h2") == SECTIONS
    assert page.within("li")[:5] == [*JOBS, r"\x1b[2J"]
    assert page.within("span") == SCHEDULERS
    assert not {"script", "iframe", "b"} & set(tags)
    assert tags.count("style") == 1
    assert any(text.startswith("With every job alone") for text in page.within("p"))
    images = [attributes["src"] for tag, attributes in page.tags if tag == "img"]
    assert len(images) == 6
    for source in images:
        png = base64.b64decode(source.removeprefix("data:image/png;base64,"), validate=True)
        assert imread(io.BytesIO(png)).std() > 0


def test_names_stay_text_in_the_report(folder):
    check_report((folder / "report.html").read_text("utf-8"))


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


@pytest.fixture
def browse(folder, tmp_path_factory):
    """Open a file of the folder, and return its DOM, console messages and requests."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on the PATH")
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def visit(name):
        flags = (
            "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom "
            "--disable-background-networking --disable-component-update --enable-logging=stderr"
        )
        command = [chromium, *flags.split(), f"--user-data-dir={tmp_path_factory.mktemp('user')}"]
        command.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            command.append("--no-sandbox")
        requests.clear()
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        done = subprocess.run([*command, url], capture_output=True, timeout=120, check=True)
        console = [line for line in done.stderr.decode().splitlines() if "CONSOLE" in line]
        return done.stdout.decode(), console, list(requests)

    yield visit
    server.shutdown()
    server.server_close()


@pytest.mark.browser
def test_the_report_opens_with_no_error_and_no_request(folder, browse):
    dom, console, requests = browse("report.html")
    check_report(dom)
    assert (console, requests) == ([], ["/report.html"])
    # The page's policy turns any attempt to fetch into a console error, and we would see that.
    html = (folder / "report.html").read_text("utf-8")
    (folder / "leaky.html").write_text(html.replace("<h1>", "<img src=leak><h1>"), "utf-8")
    assert "Content Security Policy" in browse("leaky.html")[1][0]
