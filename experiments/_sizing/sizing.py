"""How one system's clusters are sized, and how the advice is written down."""

from abc import ABC, abstractmethod
from pathlib import Path

from experiments._sizing.answer import Answer
from experiments._sizing.search import Search
from experiments._sizing.targets import Question
from experiments._text import Blocks
from sched_sim import Scenario
from workloads import Workload


class Sizing(ABC):
    """A size counts what the system's users set, such as Spark executors or dbt threads."""

    is_billed: bool  # whether the best size is the cheapest, or else the smallest
    noun: str  # what a size counts
    sizes_each_application = False  # beside one size for all

    @abstractmethod
    def slots_per_unit(self, scenario: Scenario, question: Question) -> int: ...

    @abstractmethod
    def search(self, search: Search, scenario: Scenario, question: Question, present: int) -> None:
        """Try the sizes that are worth it."""

    def review(
        self, answer: Answer, scenario: Scenario, unfiltered: Workload, question: Question
    ) -> Answer:
        """Add the notes that users should read before they follow the advice."""
        return answer

    @abstractmethod
    def blocks(self, answer: Answer) -> Blocks: ...

    def settings(self, answer: Answer, folder: Path) -> dict[str, str]:
        """The advice as the system's settings, which may name the files in `folder`."""
        return {}

    def files(self, answer: Answer) -> dict[str, str | bytes]:
        """The files that apply those settings, by name."""
        return {}
