"""A real Airflow 2.10 or 3.x on loopback, from an environment of its own."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

_PATIENCE_S = 600
_TRIES = 5


def _free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_for(condition, what):
    deadline = time.monotonic() + _PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(3)
    return value


class Airflow:
    """`home` has the DAG files in dags/, and gets the database and the logs."""

    def __init__(self, environment, home, parallelism=8):
        self._bin, self.home = Path(environment).absolute() / "bin", Path(home)
        self.is_old = any(Path(environment).glob("lib/*/site-packages/apache_airflow-2.*"))
        self._port, self._password = _free_port(), secrets.token_hex(8)
        self.address = f"http://127.0.0.1:{self._port}"
        self.credentials = {}  # the variables that the reader takes
        self._session = requests.Session()
        self._session.trust_env = False
        settings = {
            "CORE__LOAD_EXAMPLES": "False",
            "CORE__EXECUTOR": "LocalExecutor",
            "CORE__PARALLELISM": str(parallelism),
            "CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
            "CORE__DAGBAG_IMPORT_TIMEOUT": "300",
            "CORE__EXECUTION_API_SERVER_URL": f"{self.address}/execution/",
            "CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin",
            "API__BASE_URL": self.address,
            "API__AUTH_BACKENDS": "airflow.api.auth.backend.basic_auth",
            "API_AUTH__JWT_SECRET": secrets.token_hex(32),
            "SCHEDULER__MIN_FILE_PROCESS_INTERVAL": "3600",
            "WORKERS__MIN_HEARTBEAT_INTERVAL": "30",
            "USAGE_DATA_COLLECTION__ENABLED": "False",
        }
        self._variables = {f"AIRFLOW__{key}": value for key, value in settings.items()} | {
            "AIRFLOW_HOME": str(home),
            "HOME": str(home),
            "PATH": f"{self._bin}{os.pathsep}{os.defpath}",
            "SCARF_ANALYTICS": "false",
            "DO_NOT_TRACK": "1",
            "_AIRFLOW__SKIP_DATABASE_EXECUTOR_COMPATIBILITY_CHECK": "1",  # 2.10, for SQLite
        }

    def command(self, *words):
        done = subprocess.run(
            [self._bin / "airflow", *words], env=self._variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    def call(self, method, path, body=None):
        url = f"{self.address}/api/{'v1' if self.is_old else 'v2'}/{path}"
        for _ in range(_TRIES):
            answer = self._session.request(method, url, json=body, timeout=_PATIENCE_S)
            if answer.status_code != 500:  # as when SQLite is locked
                break
        assert answer.ok, answer.text
        return answer.json()

    def add_pool(self, name, slots):
        self.call("POST", "pools", {"name": name, "slots": slots, "include_deferred": False})

    def trigger(self, dag, run, conf=None):
        body = {"dag_run_id": run, "conf": conf or {}}
        self.call(
            "POST", f"dags/{dag}/dagRuns", body if self.is_old else body | {"logical_date": None}
        )

    def install(self, priorities):
        """Do what `sched-sim deploy` says to do with its folder."""
        (config := self.home / "config").mkdir(exist_ok=True)
        for name in ("priorities.json", "priority_policy.py"):
            shutil.copy(priorities / name, config)
        with (config / "airflow_local_settings.py").open("a") as settings:
            settings.write((priorities / "append_to_local_settings.py").read_text())

    def wait_for_runs(self):
        path = "dags/~/dagRuns?state=queued&state=running&limit=1"
        wait_for(lambda: not self.call("GET", path)["total_entries"], "the runs to end")

    @contextmanager
    def running(self, with_triggerer=False):
        self.command("db", "migrate")
        self.command("dags", "reserialize")
        if self.is_old:
            person = ["-f", "a", "-l", "a", "-e", "a@example.com", "-r", "Admin"]
            self.command("users", "create", "-u", "admin", "-p", self._password, *person)
            server = ["webserver", "--hostname", "127.0.0.1", "--workers", "1"]
        else:
            passwords = self.home / "simple_auth_manager_passwords.json.generated"
            passwords.write_text(json.dumps({"admin": self._password}))
            server = ["api-server", "--host", "127.0.0.1", "--workers", "1"]
        # The servers of logs would listen on every interface.
        parts = [[*server, "--port", str(self._port)], ["scheduler", "--skip-serve-logs"]]
        if with_triggerer:
            parts.append(["triggerer", "--skip-serve-logs"])
        processes = [self._start(words) for words in parts]
        try:
            wait_for(lambda: self._is_healthy(processes), "Airflow to start")
            self._log_in()
            yield self
        finally:
            for process in processes:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGTERM)
            for process in processes:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(15)
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def _start(self, words):
        with (self.home / f"{words[0]}.log").open("w") as log:
            return subprocess.Popen(
                [self._bin / "airflow", *words],
                env=self._variables,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _is_healthy(self, processes):
        assert all(each.poll() is None for each in processes), f"see the logs in {self.home}"
        path = "api/v1/health" if self.is_old else "api/v2/monitor/health"
        try:
            health = self._session.get(f"{self.address}/{path}", timeout=30).json()
        except requests.RequestException:
            return False
        return health["scheduler"]["status"] == "healthy"

    def _log_in(self):
        if self.is_old:
            self._session.auth = "admin", self._password
            self.credentials = {"AIRFLOW_USERNAME": "admin", "AIRFLOW_PASSWORD": self._password}
            return
        login = {"username": "admin", "password": self._password}
        token = self._session.post(f"{self.address}/auth/token", json=login).json()["access_token"]
        self._session.headers["Authorization"] = f"Bearer {token}"
        self.credentials = {"AIRFLOW_TOKEN": token}
