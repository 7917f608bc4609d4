import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workloads import InputError, load

STAGE = {
    "fresh_durations": {2: [3000], 5: [4000]},
    "first_wave": {2: [3000, 2000], 5: [4000, 2500]},
    "rest_wave": {2: [1000, 1000], 5: [1000, 2000]},
}


def write_profile(folder, recorded=None):
    (folder / "2g").mkdir(exist_ok=True)
    np.save(folder / "2g/adj_mat_1.npy", np.array([[0, 1], [0, 0]]))
    np.save(folder / "2g/task_duration_1.npy", recorded or {0: STAGE, 1: STAGE})
    return folder / "2g/task_duration_1.npy"


def test_a_profile_gives_waves_in_seconds(tmp_path):
    write_profile(tmp_path)
    workload = load(tmp_path)
    (job,) = workload.jobs
    assert (job.name, workload.move_delay_s) == ("tpch-2g-1", 2)
    assert [(stage.tasks, stage.parents) for stage in job.stages] == [(4, ()), (4, (0,))]
    profile = job.stages[0].duration
    assert (profile.fresh[0], profile.first[0], profile.rest[0]) == ((4,), (2.5,), (1, 2))


def test_a_pickle_that_asks_for_another_type_is_refused(tmp_path):
    write_profile(tmp_path, {0: Fraction(1, 2)})
    with pytest.raises(InputError, match=r"task_duration_1\.npy: the pickle asks for fractions"):
        load(tmp_path)


def test_a_damaged_memo_slot_is_refused_before_memory_is_taken(tmp_path):
    path = write_profile(tmp_path)
    header = path.read_bytes().partition(b"\n")[0] + b"\n"
    path.write_bytes(header + b"\x80\x02]" + pickle.LONG_BINPUT + b"\0\0\x10\0.")
    with pytest.raises(InputError, match="the pickle is damaged"):
        load(tmp_path)


def test_a_missing_matrix_is_named(tmp_path):
    write_profile(tmp_path).with_name("adj_mat_1.npy").unlink()
    with pytest.raises(InputError, match=r"adj_mat_1\.npy: No such file"):
        load(tmp_path)


@pytest.mark.filterwarnings("ignore")  # numpy's, about odd headers
@given(st.sampled_from(["adj_mat_1.npy", "task_duration_1.npy"]), st.data())
def test_a_damaged_profile_gives_a_result_or_an_input_error(tmp_path, name, data):
    path = write_profile(tmp_path).with_name(name)
    content = path.read_bytes()
    at = data.draw(st.integers(0, len(content) - 1))
    patch = data.draw(st.binary(min_size=1, max_size=4))
    path.write_bytes(content[:at] + patch + content[at + len(patch) :])
    try:
        outcome = load(tmp_path).jobs[0].name
    except InputError as error:
        outcome = str(error)
    assert outcome == "tpch-2g-1" or outcome.startswith(str(tmp_path))


def test_sizes_and_queries_are_in_numeric_order(tmp_path):
    for size in ("10g", "2g"):
        (tmp_path / size).mkdir()
        for query in (10, 9):
            np.save(tmp_path / size / f"adj_mat_{query}.npy", np.array([[0]]))
            np.save(tmp_path / size / f"task_duration_{query}.npy", {0: STAGE})
    names = [job.name for job in load(tmp_path).jobs]
    assert names == ["tpch-2g-9", "tpch-2g-10", "tpch-10g-9", "tpch-10g-10"]


def test_the_published_profiles(shared):
    assert len(load(shared / "data/decima-tpch").jobs) == 7 * 22
