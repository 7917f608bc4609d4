"""Reading a running Airflow. Every request is a GET to the one host that the user has named."""

import os
import re
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from urllib.parse import SplitResult, quote, urljoin, urlsplit

import requests
from requests.adapters import HTTPAdapter
from requests.auth import AuthBase, HTTPBasicAuth
from urllib3.util import Retry

from workloads._readers.airflow.answers import Answer, History, Run, has_ended, parse_answer
from workloads.io.archives import Progress
from workloads.io.errors import InputError, located, quoted

_DAYS = 30
_PAGE = 100
_TIMEOUT_S = 120
_MOST_REDIRECTS = 5
_LOGIN = "set AIRFLOW_TOKEN, or for Airflow 2 AIRFLOW_USERNAME and AIRFLOW_PASSWORD"


class _NotFoundError(InputError): ...


class _Token(AuthBase):
    """Even without a token, it keeps requests from looking for a login in ~/.netrc."""

    def __init__(self, token: str) -> None:
        if not re.fullmatch(r"[!-~]*", token):
            raise InputError("AIRFLOW_TOKEN must hold the token alone, without spaces")
        self.token = token

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self.token:
            request.headers["Authorization"] = f"Bearer {self.token}"
        return request


def _login() -> AuthBase:
    token, user = os.environ.get("AIRFLOW_TOKEN", "").strip(), os.environ.get("AIRFLOW_USERNAME")
    if user and not token:
        return HTTPBasicAuth(user.encode(), os.environ.get("AIRFLOW_PASSWORD", "").encode())
    return _Token(token)


class _Api:
    def __init__(self, session: requests.Session, address: SplitResult) -> None:
        self._session, self._origin = session, (address.scheme, address.netloc)
        path = re.sub(r"/(api/v[12]|home|dags)$", "", address.path.rstrip("/"))
        self._root = f"{address.scheme}://{address.netloc}{path}"
        self._prefix = "api/v2"
        session.auth = _login()
        session.trust_env = address.scheme == "https"  # a proxy could read a login sent over http
        retry = Retry(
            total=7,
            connect=1,
            other=0,
            backoff_factor=0.5,
            status_forcelist=(429, 502, 503, 504),
            retry_after_max=300,
            raise_on_status=False,
        )
        session.mount(f"{address.scheme}://", HTTPAdapter(max_retries=retry))

    def dags(self) -> list[Answer]:
        """The first request, which also finds the version."""
        try:
            return self.pages("dags")
        except _NotFoundError:
            self._prefix = "api/v1"
        try:
            return self.pages("dags")
        except _NotFoundError:
            raise InputError("has neither /api/v2/dags nor /api/v1/dags; is it Airflow?") from None

    def get(self, path: str, **query: str | int) -> Answer:
        url, place = f"{self._root}/{self._prefix}/{path}", f"{self._prefix}/{path}"
        response = self._request(url, query, place)
        if (status := response.status_code) == HTTPStatus.UNAUTHORIZED:
            raise InputError(f"refused the login (401), which may have expired; {_LOGIN}")
        if status == HTTPStatus.FORBIDDEN:
            raise InputError(f"refused the login for {place} (403); {_LOGIN}, of a Viewer")
        if status != HTTPStatus.OK:
            kind = _NotFoundError if status == HTTPStatus.NOT_FOUND else InputError
            raise kind(f"{place}: the server answers {status} {response.reason:.60}")
        text = response.content.decode(errors="replace")
        if not text.lstrip().startswith("{"):
            raise _NotFoundError(f"{place}: the answer is a web page, and not JSON")
        with located(place):
            return parse_answer(text)

    def _request(self, url: str, query: dict[str, str | int], place: str) -> requests.Response:
        for _ in range(_MOST_REDIRECTS):
            try:
                response = self._session.get(
                    url, params=query, timeout=_TIMEOUT_S, allow_redirects=False
                )
                if not response.is_redirect:
                    return response
                url, query = urljoin(url, response.headers["Location"]), {}
                target = urlsplit(url)
            except (requests.RequestException, ValueError) as error:
                raise InputError(f"{place}: no answer: {_root_cause(error)}") from None
            if (target.scheme, target.netloc) != self._origin:
                raise InputError(
                    f"redirects to {quoted(f'{target.scheme}://{target.hostname}')}, and the login "
                    "goes to no other address; if that is your Airflow, name it instead"
                )
        raise InputError(f"{place}: redirects again and again")

    def pages(self, path: str, **query: str) -> list[Answer]:
        answers: list[Answer] = []
        keys: set[object] = set()
        offset = 0
        while True:
            try:
                answers.append(self.get(path, limit=_PAGE, offset=offset, **query))
            except _NotFoundError as error:
                if offset:
                    raise InputError(f"a page is missing, at offset {offset}: {error}") from None
                raise
            if not (page := answers[-1].page()):
                raise InputError(f"{self._prefix}/{path}: this is no answer of Airflow's API")
            is_stuck = page.keys <= keys
            keys |= page.keys
            offset += len(page.keys)
            if len(keys) >= page.total:
                return answers
            if is_stuck:
                raise InputError(
                    f"{self._prefix}/{path}: a page is missing: {len(keys):,} of {page.total:,} "
                    "entries came; try again"
                )


def _root_cause(error: BaseException) -> str:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return str(getattr(error, "strerror", None) or error)[:200]


def _segment(name: str) -> str:
    return quote(name, safe="")


def read_live(address: SplitResult, progress: Progress | None) -> History:
    """Read the runs that began in the last days: 30, or N if the address ends in `?days=N`."""
    if not (days := re.fullmatch(r"(?:days=([1-9][0-9]{0,3}))?", address.query)):
        raise InputError("an address may only end in ?days=N, with N from 1 to 9999")
    since = datetime.now(UTC) - timedelta(days=int(days[1] or _DAYS))
    history = History()
    with requests.Session() as session:
        api = _Api(session, address)
        history.add(api.dags())
        history.add(api.pages("pools"))
        _read_runs(api, history, start_date_gte=since.isoformat(timespec="seconds"))
        if history.runs or days[1]:
            history.notes.append(f"has the runs since {since:%Y-%m-%d}; ?days=N changes that")
        else:
            _read_runs(api, history)
        for dag in dict.fromkeys(run.dag_id for run in history.runs.values()):
            history.graphs[dag] = api.get(f"dags/{_segment(dag)}/tasks").tasks or []
        # Run by run, since Airflow 2 pages through task instances in no order.
        for done, run in enumerate(history.runs.values(), 1):
            if has_ended(run):
                _read_instances(api, history, run)
            if progress:
                progress(done, len(history.runs))
    return history


def _read_runs(api: _Api, history: History, **query: str) -> None:
    for dag in history.dags:
        history.add(api.pages(f"dags/{_segment(dag)}/dagRuns", order_by="id", **query))


def _read_instances(api: _Api, history: History, run: Run) -> None:
    path = f"dags/{_segment(run.dag_id)}/dagRuns/{_segment(run.dag_run_id)}/taskInstances"
    history.add(answers := api.pages(path))
    for each in (instance for answer in answers for instance in answer.task_instances or ()):
        if each.try_number > 1:
            index = f"/{each.map_index}" if each.map_index >= 0 else ""
            try:
                history.add([api.get(f"{path}/{_segment(each.task_id)}{index}/tries")])
            except _NotFoundError:
                continue  # the reader warns of tries that it lacks
