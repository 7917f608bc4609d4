"""What arrives: jobs and stages, duration models, arrival processes, generators and readers."""

from workloads._generators import GENERATED, generate
from workloads._model.arrivals import Arrivals, Fixed, JobSequence, Poisson, Replay, batch
from workloads._model.durations import Constant, Duration, Exponential, LogNormal, Profile, Recorded
from workloads._model.jobs import Job, Stage
from workloads._model.network import RecordedNetwork
from workloads._model.workload import Workload
from workloads._readers.arrivals import load_arrivals
from workloads._readers.detection import BUILT_IN, FORMATS, load, save
from workloads._readers.workflows.digraph import from_networkx
from workloads.edit.slowdown import with_slowdown
from workloads.io.errors import InputError, InputWarning
from workloads.recorded import RecordedCluster, RecordedLimit

__all__ = [
    "BUILT_IN",
    "FORMATS",
    "GENERATED",
    "Arrivals",
    "Constant",
    "Duration",
    "Exponential",
    "Fixed",
    "InputError",
    "InputWarning",
    "Job",
    "JobSequence",
    "LogNormal",
    "Poisson",
    "Profile",
    "Recorded",
    "RecordedCluster",
    "RecordedLimit",
    "RecordedNetwork",
    "Replay",
    "Stage",
    "Workload",
    "batch",
    "from_networkx",
    "generate",
    "load",
    "load_arrivals",
    "save",
    "with_slowdown",
]
