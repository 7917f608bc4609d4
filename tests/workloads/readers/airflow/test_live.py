"""Reading from an address, on mocks that listen on 127.0.0.1."""

import json
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from time import monotonic
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from tests.workloads.airflow_answers import nightly
from workloads import InputError, load, save

TOKEN = "open-sesame"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        mock = self.server
        mock.requests.append((self.path, self.headers["Authorization"], monotonic()))
        status, headers = mock.interfere(self.path) or (200, {})
        url, body = urlsplit(self.path), b"{}"
        listing = mock.listings.get(unquote(url.path).removeprefix(mock.prefix))
        if status == 200 and not listing:
            status = 404
        elif status == 200:
            (key, entries), offset = listing, int(parse_qs(url.query).get("offset", [0])[0])
            page = entries if key == "tasks" else entries[offset : offset + 3]
            body = json.dumps({key: page, "total_entries": len(entries)}).encode()
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setenv("AIRFLOW_TOKEN", f"{TOKEN}\n")
    started = []

    def start(answers, interfere=lambda path: None):
        started.append(mock := HTTPServer(("127.0.0.1", 0), Handler))
        mock.listings, mock.interfere, mock.requests = answers.listings(), interfere, []
        mock.prefix = f"/api/v{answers.version - 1}/"
        mock.address = f"http://127.0.0.1:{mock.server_port}"
        Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        return mock

    yield start
    for mock in started:
        mock.shutdown()
        mock.server_close()


@pytest.mark.parametrize("version", [2, 3])
def test_all_pages_and_tries_are_read_and_the_token_is_not_stored(serve, tmp_path, version):
    answers = nightly(version=version)
    answers.runs[-1]["dag_run_id"] = "manual__2025-03-01T00:00:00+00:00?"
    for each in answers.instances[-4:]:
        each["dag_run_id"] = answers.runs[-1]["dag_run_id"]
    answers.task("end", 5400, 5420, try_number=2)
    mock = serve(answers)
    workload = load(f"{mock.address}/")
    assert workload.jobs == load(answers.save(tmp_path / "saved")).jobs
    assert (len(workload.jobs), workload.jobs[-1].work_s) == (6, 210)
    assert {login for _, login, _ in mock.requests} == {f"Bearer {TOKEN}"}
    save(workload, tmp_path / "history.json")
    assert TOKEN not in (tmp_path / "history.json").read_text()


def test_a_password_stands_in_for_the_token(serve, monkeypatch):
    monkeypatch.delenv("AIRFLOW_TOKEN")
    monkeypatch.setenv("AIRFLOW_USERNAME", "ana")
    monkeypatch.setenv("AIRFLOW_PASSWORD", "secret")
    load((mock := serve(nightly(1, version=2))).address)
    assert mock.requests[-1][1] == f"Basic {b64encode(b'ana:secret').decode()}"


def test_it_waits_as_long_as_it_is_asked_to(serve):
    refusals = [(429, {"Retry-After": "1"})]
    mock = serve(nightly(1), lambda path: refusals.pop() if refusals else None)
    assert len(load(mock.address).jobs) == 1
    (first, _, then), (again, _, later) = mock.requests[:2]
    assert first == again
    assert later - then >= 0.99


@pytest.mark.parametrize(
    ("where", "status", "message"),
    [
        ("", 401, r"refused the login \(401\).*AIRFLOW_TOKEN"),
        ("pools", 403, r"refused the login for api/v2/pools \(403\)"),
        ("offset=3", 404, "a page is missing, at offset 3"),
        ("/tasks", 500, "api/v2/dags/etl/tasks: the server answers 500"),
        ("", 404, "is it Airflow"),
    ],
)
def test_a_refusal_is_explained(serve, where, status, message):
    mock = serve(nightly(), lambda path: (status, {}) if where in path else None)
    with pytest.raises(InputError, match=f"^{mock.address}: .*{message}") as refusal:
        load(mock.address)
    assert TOKEN not in str(refusal.value)


def test_nothing_goes_to_another_host_or_through_a_proxy(serve, monkeypatch):
    other = serve(nightly())
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", other.address)
    mock = serve(nightly(), lambda path: (302, {"Location": other.address + path}))
    with pytest.raises(InputError, match="the login goes to no other address"):
        load(mock.address)
    assert (len(mock.requests), other.requests) == (1, [])


def test_an_address_takes_days_and_no_login(serve):
    mock = serve(nightly(1))
    with pytest.raises(InputError, match="must hold no login") as refusal:
        load(mock.address.replace("//", "//ana:secret@"))
    with pytest.raises(InputError, match=r"may only end in \?days=N") as other:
        load(f"{mock.address}?token=secret")
    assert "secret" not in f"{refusal.value} {other.value}"
    assert not mock.requests
    load(f"{mock.address}?days=7")
    assert any("start_date_gte=" in path for path, _, _ in mock.requests)
