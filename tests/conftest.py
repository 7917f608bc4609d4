import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data beside the checkout, which the project may not hold itself."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the outside data in ../shared")
    return folder


@pytest.fixture
def crash_states(tmp_path_factory, monkeypatch):
    """`with crash_states(folder) as copies` gives each state in which kill -9 could leave it.

    Files change only by a rename, so a copy is taken before each, with its scratch file.
    """

    @contextmanager
    def watch(folder):
        rename, copies = Path.replace, []

        def copy_and_rename(scratch, target):
            copies.append(shutil.copytree(folder, tmp_path_factory.mktemp("crash") / "run"))
            return rename(scratch, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", copy_and_rename)
            yield copies

    return watch


@pytest.fixture(autouse=True)
def compiled_kernels(monkeypatch):
    """Small runs do not wait for the compiler, which would leave it to chance what is tested."""
    monkeypatch.setattr("sched_sim._core.engine._SMALL_RUN", 0)
