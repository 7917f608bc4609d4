import os
import sys

import pytest

from tests.spark.live import Launcher


@pytest.fixture(scope="session")
def launcher(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", os.environ.get("PYSPARK_PYTHON", sys.executable))
        yield Launcher(tmp_path_factory.mktemp("spark"))


@pytest.fixture(autouse=True)
def _one_jvm_with_known_settings(launcher):
    """Whichever test starts the process's JVM would leave its settings to all others."""
