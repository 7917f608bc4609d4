"""The process that the plug-in starts. It reads moments and writes plans, a line of JSON each."""

import os
import signal
import socket
import sys
import threading
import traceback
from pathlib import Path

import msgspec

from agents._live.planner import Moment, Planner
from agents.registry import make_scheduler
from workloads import InputError


class _Invitation(msgspec.Struct):
    host: str
    port: int
    secret: str


def serve(name: str, move_delay_s: float) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # in a Spark shell, Ctrl-C only cancels a query
    invitation = msgspec.json.decode(sys.stdin.readline(), type=_Invitation)
    threading.Thread(target=_end_with_spark, daemon=True).start()
    fault = ""
    try:
        # Only the first use is slow, and a copy of the scheduler leaves the real one untouched.
        Planner(make_scheduler(name), move_delay_s).warm_up()
        planner = Planner(make_scheduler(name), move_delay_s)
    except Exception as error:
        fault = _one_line(name, error)
    address = invitation.host, invitation.port
    with socket.create_connection(address) as link, link.makefile("rb") as moments:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        link.sendall(invitation.secret.encode())
        for line in moments:
            try:
                answer = (
                    {"fault": fault}
                    if fault
                    else planner.plan(msgspec.json.decode(line, type=Moment))
                )
            except Exception as error:
                answer = {"fault": _one_line(name, error)}
            link.sendall(msgspec.json.encode(answer) + b"\n")


def _end_with_spark() -> None:
    """The pipe closes when the JVM dies, even while a scheduler is stuck in a loop."""
    while os.read(sys.stdin.fileno(), 1):
        pass
    os._exit(0)


def _one_line(name: str, error: Exception) -> str:
    cause = str(error)
    if not isinstance(error, InputError):
        frame = traceback.extract_tb(error.__traceback__)[-1]
        cause = (
            f"{type(error).__name__}: {error} ({Path(frame.filename).name}, line {frame.lineno})"
        )
    return " ".join(f"{name} failed: {cause}".split())


if __name__ == "__main__":
    serve(sys.argv[1], float(sys.argv[2]))
