"""An answer in Spark's terms."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from agents.deploying import properties_text, submit_script
from experiments._sizing.answer import Answer
from experiments._text import printable
from sched_sim import Pool

POOLS_FILE, PROPERTIES_FILE, SUBMIT_FILE = "size-pools.xml", "size-spark.conf", "size-submit.sh"
POOLS_SETTING = "spark.scheduler.allocation.file"
SCHEDULER_MODES = {
    **dict.fromkeys(("fifo", "spark-fifo", "fifo-mode"), "FIFO"),
    **dict.fromkeys(("fair", "spark-fair", "fair-mode"), "FAIR"),
}


def spark_settings(answer: Answer, folder: Path) -> dict[str, str]:
    if not (advice := answer.advice) or answer.keeps_present:
        return {}
    settings = {"spark.executor.cores": str(ceil(answer.cores_per_executor))}
    settings |= {key: f"{size_mb}m" for key, size_mb in answer.memory_mb.items()}
    # A standalone cluster ignores the number of instances, and gives an application all its cores.
    settings["spark.cores.max"] = str(advice.maximum * ceil(answer.cores_per_executor))
    # Where GPUs set the number of slots, a slot's share of the cores need not be whole.
    if (cpus := int(answer.cores_per_slot) or answer.cores_per_slot) != 1:
        settings["spark.task.cpus"] = f"{cpus:g}"
    initial = advice.maximum if advice.minimum is None else max(advice.minimum, 1)
    settings["spark.executor.instances"] = str(initial)
    dynamic = {"enabled": "false"}
    if advice.minimum is not None:
        scaling = answer.scaling
        times_s = {
            "executorIdleTimeout": scaling.idle_timeout_s,
            "schedulerBacklogTimeout": scaling.backlog_timeout_s,
            "sustainedSchedulerBacklogTimeout": scaling.sustained_backlog_timeout_s
            or scaling.backlog_timeout_s,
            "shuffleTracking.timeout": scaling.shuffle_timeout_s,
        }
        dynamic = {
            "enabled": "true",
            "minExecutors": str(advice.minimum),
            "initialExecutors": str(initial),
            "maxExecutors": str(advice.maximum),
            "executorAllocationRatio": f"{scaling.allocation_ratio:g}",
            **({"shuffleTracking.enabled": "true"} if scaling.shuffle_tracking else {}),
            **{key: f"{ceil(time_s)}s" for key, time_s in times_s.items() if time_s is not None},
        }
    settings |= {f"spark.dynamicAllocation.{key}": value for key, value in dynamic.items()}
    if mode := SCHEDULER_MODES.get(answer.scheduler):
        settings["spark.scheduler.mode"] = mode
    if _pools(answer) and mode == "FAIR":
        # Spark looks for a bare name on Hadoop's file system, whose paths take %20 literally.
        settings[POOLS_SETTING] = unquote((folder / POOLS_FILE).resolve().as_uri())
    return settings


def settings_files(answer: Answer) -> dict[str, str | bytes]:
    files: dict[str, str | bytes] = {}
    if settings := answer.spark_settings:
        files = {PROPERTIES_FILE: properties_text(settings), SUBMIT_FILE: submit_script(settings)}
    if POOLS_SETTING in settings:
        files[POOLS_FILE] = pools_xml(answer)
    return files


def _pools(answer: Answer) -> Sequence[Pool]:
    """In older versions of Spark, the default pool is FIFO inside even in FAIR mode."""
    shares_equally = answer.scheduler == "fair" and not answer.pools
    return [Pool(name="default", mode="fair")] if shares_equally else answer.pools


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
