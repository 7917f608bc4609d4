"""Opening a saved run of any kind."""

from pathlib import Path

from agents.stored import read_bytes
from experiments._airflow.limit_advice import LimitsReport
from experiments._airflow.replay import ReplayReport
from experiments._challenge.report import ChallengeReport
from experiments._compare.report import ComparisonReport
from experiments._compare.storage import RUN_FILE
from experiments._diagnose.report import DiagnosisReport
from experiments._explain.report import ExplanationReport
from experiments._outputs.listing import finish_swap
from experiments._report.report import Report
from experiments._report.training import TrainingReport
from experiments._sizing.report import SizingReport
from experiments._sweep.report import SweepReport
from experiments._validation.report import ValidationReport
from workloads import InputError

# A diagnosis also holds a comparison's marker, so it is looked for first.
KINDS: tuple[type[Report], ...] = (
    TrainingReport,
    SweepReport,
    DiagnosisReport,
    ComparisonReport,
    SizingReport,
    ValidationReport,
    ExplanationReport,
    ChallengeReport,
    ReplayReport,
    LimitsReport,
)


def kind_in(folder: Path) -> type[Report] | None:
    """A user's file may have the name of a marker, so one of ours goes before it."""
    present = [kind for kind in KINDS if (folder / kind.marker).is_file()]
    return max(present, key=lambda kind: has_our_format(folder / kind.marker), default=None)


def has_our_format(marker: Path) -> bool:
    return b'"format": "dag-sched-sim ' in read_bytes(marker)


def load_report(folder: Path) -> Report:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    finish_swap(folder)
    if not (kind := kind_in(folder)):
        raise InputError(f"{folder}: holds no {RUN_FILE}, nor the files of any other kind of run")
    return kind.load(folder)
