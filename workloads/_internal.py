"""What the packages above may use beyond the public names. It is no promise to users."""

from workloads._edit.driver_time import DriverTime
from workloads._edit.edits import by_application, first_arrival_s, in_pools, leaving_out, moved
from workloads._edit.selectors import LABELS, Selector, label_of, parse_duration, parse_rule
from workloads._edit.stretch import evened, stretched
from workloads._generators.draws import log_uniform
from workloads._io.archives import is_hidden
from workloads._io.errors import counted, located, quoted, refuse_newer, unknown_name, warn_about
from workloads._io.files import (
    atomic_path,
    cannot_write,
    exclusive,
    write_atomically,
)
from workloads._io.tables.series import read_series
from workloads._io.text import TextFile, read_text
from workloads._io.xml import parse_xml
from workloads._model.arrivals import MAX_JOBS_PER_SEQUENCE
from workloads._model.durations import MAX_SECONDS
from workloads._model.jobs import MAX_ARRIVAL_S
from workloads._model.profiles import profiled_job
from workloads._model.recorded import RecordedApplication
from workloads._readers.dbt.order import for_threads
from workloads._readers.plans import PlanRow, read_plan
from workloads._readers.spark.history import RUNS_KEPT, stages_by_fingerprint

__all__ = [
    "LABELS",
    "MAX_ARRIVAL_S",
    "MAX_JOBS_PER_SEQUENCE",
    "MAX_SECONDS",
    "RUNS_KEPT",
    "DriverTime",
    "PlanRow",
    "RecordedApplication",
    "Selector",
    "TextFile",
    "atomic_path",
    "by_application",
    "cannot_write",
    "counted",
    "evened",
    "exclusive",
    "first_arrival_s",
    "for_threads",
    "in_pools",
    "is_hidden",
    "label_of",
    "leaving_out",
    "located",
    "log_uniform",
    "moved",
    "parse_duration",
    "parse_rule",
    "parse_xml",
    "profiled_job",
    "quoted",
    "read_plan",
    "read_series",
    "read_text",
    "refuse_newer",
    "stages_by_fingerprint",
    "stretched",
    "unknown_name",
    "warn_about",
    "write_atomically",
]
