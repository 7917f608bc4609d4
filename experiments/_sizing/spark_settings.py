"""An answer in Spark's terms."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path
from xml.etree import ElementTree

from experiments._sizing.answer import Answer
from experiments._text import printable
from sched_sim import Pool

POOLS_FILE = "size-pools.xml"
POOLS_SETTING = "spark.scheduler.allocation.file"
_MODES = {"fifo": "FIFO", "spark-fifo": "FIFO", "fair": "FAIR", "spark-fair": "FAIR"}


def spark_settings(answer: Answer, folder: Path) -> dict[str, str]:
    if not (advice := answer.advice):
        return {}
    settings = {"spark.executor.cores": str(ceil(answer.cores_per_executor))}
    if answer.cores_per_slot != 1:
        settings["spark.task.cpus"] = f"{answer.cores_per_slot:g}"
    if advice.minimum is None:
        settings["spark.executor.instances"] = str(advice.maximum)
        dynamic = {"enabled": "false"}
    else:
        dynamic = {
            "enabled": "true",
            "shuffleTracking.enabled": "true",
            "minExecutors": str(advice.minimum),
            "initialExecutors": str(max(advice.minimum, 1)),
            "maxExecutors": str(advice.maximum),
            "executorIdleTimeout": _whole_seconds(answer.scaling.idle_timeout_s),
            "schedulerBacklogTimeout": _whole_seconds(answer.scaling.backlog_timeout_s),
        }
    settings |= {f"spark.dynamicAllocation.{key}": value for key, value in dynamic.items()}
    if mode := _MODES.get(answer.scheduler):
        settings["spark.scheduler.mode"] = mode
    if _pools(answer) and mode == "FAIR":  # Spark looks for a bare name on Hadoop's file system
        settings[POOLS_SETTING] = (folder / POOLS_FILE).resolve().as_uri()
    return settings


def _pools(answer: Answer) -> Sequence[Pool]:
    """Spark's default pool is FIFO inside, even in FAIR mode."""
    shares_equally = answer.scheduler == "fair" and not answer.pools
    return [Pool(name="default", mode="fair")] if shares_equally else answer.pools


def _whole_seconds(seconds: float) -> str:
    return f"{ceil(seconds)}s"


def pools_xml(answer: Answer) -> bytes:
    root = ElementTree.Element("allocations")
    for pool in _pools(answer):
        element = ElementTree.SubElement(root, "pool", name=printable(pool.name))
        values = {
            "schedulingMode": pool.mode.upper(),
            "weight": max(round(pool.weight), 1),
            "minShare": pool.min_share,
        }
        for tag, value in values.items():
            ElementTree.SubElement(element, tag).text = str(value)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"
