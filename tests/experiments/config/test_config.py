import warnings
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workloads
from experiments import load_scenario
from experiments._config.files import mix_of, parse_assignment, read_config, shipped_configs
from experiments._config.scenarios import ScenarioBuilder
from workloads import InputError, InputWarning, Poisson, Replay

CONFIG = """version = 1
seed = 3
[workload]
source = "workflows"
[arrivals]
jobs = 12
interarrival_s = 90.5
[cluster]
classes = [{ count = 4, memory = 0.5 }, { count = 12, memory = 1.0 }]
"""


@pytest.fixture
def config_file(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "scenario.toml"
        path.write_bytes(text.encode(encoding))
        return path

    return write


def sets(*assignments):
    return [parse_assignment(text, "--set") for text in assignments]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_gives_its_scenario(config_file, encoding):
    scenario = load_scenario(config_file(CONFIG.replace("\n", "\r\n"), encoding))
    assert (scenario.workload.name, scenario.seed) == ("workflows", 3)
    assert scenario.arrivals == Poisson(12, interarrival_s=90.5)
    assert [kind.count for kind in scenario.cluster.classes] == [4, 12]


def test_overrides_replace_what_they_contradict(config_file):
    path = config_file(CONFIG)
    scenario = load_scenario(path, {"arrivals.load": 0.3, "cluster.executors": 8})
    assert scenario.arrivals == Poisson(12, load=0.3)
    assert [kind.count for kind in scenario.cluster.classes] == [2, 6]
    assert read_config(path, sets("arrivals.file=a.csv")).arrivals.jobs is None
    assert read_config(path, sets("cluster.classes.1.speed=2")).cluster.classes[1].speed == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[cluster]\nexecutor = 4", "cluster: unknown key 'executor'; did you mean 'executors'"),
        ("[clustre]\nexecutors = 4", "did you mean 'cluster'"),
        ("[cluster]\nexecutors = 0", "cluster: executors: input should be greater"),
        ("seed = 1\n[arrivals]\nload = 0,5", "line 3.*decimal point"),
        ("[workload]\nsource = jobs.csv", "line 2.*put text in quotes"),
        ('[workload]\nsource = "C:\\Users\\me"', "single quotes"),
        ("version = 2\nnew = 1", "version 2.*install a newer one"),
        ("[arrivals]\nload = 0.5\ninterarrival_s = 3", "either an interarrival time or a load"),
        ("[training]\nimitat = false", "training: unknown key 'imitat'"),
        ("[[mix]]\n[[mix]]\narrivals.lod = 1", "mix.1: arrivals: unknown key 'lod'"),
        ("[[mix]]\nworkload = 3", "mix.0: workload"),
        ("[[mix]]\nworkload.source = 3", "mix.0: workload: source"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("", "holds no settings"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_name_the_file_the_place_and_the_cause(config_file, text, message):
    with pytest.raises(InputError, match=f"scenario.toml: .*{message}"):
        read_config(config_file(text))


def test_the_override_at_fault_is_named():
    failures = "cluster.failures.mean_repair_s=1", "cluster.failures.mean_time_to_failure_s=-1"
    with pytest.raises(InputError, match=r"^--set cluster\.failures\.mean_time_to_failure_s: "):
        read_config(None, sets(*failures, "seed=1"))


def test_paths_are_relative_to_the_file(config_file, tmp_path):
    config = read_config(
        config_file("""
        workload = { source = "a.csv", training_source = "synthetic" }
        arrivals.file = "b.csv"
        training = { start_from = "old", objective = "mine.py:Late", teacher = "tuned:t.json" }
        compare.schedulers = ["learned:benchmark", "learned:run", "mine.py:Mine"]
        parameters."mine.py:Mine".cap = 3
        mix = [{ workload.source = "c.csv" }]
        """)
    )
    mine = f"{tmp_path / 'mine.py'}:Mine"
    assert config.workload.source == str(tmp_path / "a.csv")
    assert config.workload.training_source == "synthetic"
    assert config.arrivals.file == str(tmp_path / "b.csv")
    assert config.training == {
        "start_from": str(tmp_path / "old"),
        "objective": f"{tmp_path / 'mine.py'}:Late",
        "teacher": f"tuned:{tmp_path / 't.json'}",
    }
    assert config.compare.schedulers == ("learned:benchmark", f"learned:{tmp_path / 'run'}", mine)
    assert config.parameters == {mine: {"cap": 3}}
    [mixed] = mix_of(config)
    assert (mixed.workload.source, mixed.workload.training_source) == (
        str(tmp_path / "c.csv"),
        None,
    )


def test_each_table_of_a_mix_overrides_the_file_and_the_flags(config_file):
    path = config_file(CONFIG + "[[mix]]\narrivals.load = 0.2\n[[mix]]\ncluster.executors = 8")
    first, second = mix_of(read_config(path, sets("cluster.executors=40")))
    assert (first.arrivals.load, first.arrivals.jobs, first.cluster.executors) == (0.2, 12, 40)
    assert (second.arrivals.interarrival_s, second.cluster.executors) == (90.5, 8)
    assert first.seed != second.seed
    with pytest.warns(InputWarning, match="every table of the mix"):
        read_config(config_file("[[mix]]\narrivals.jobs = 2"), sets("arrivals.jobs=5"))


@pytest.mark.parametrize(
    ("format", "given", "arrivals"),
    [
        ("table", [], Replay()),
        ("table", ["arrivals.jobs=7"], Poisson(7, load=0.4)),
        ("table", ["arrivals.load=0.1"], Poisson(200, load=0.1)),
        ("built-in", [], Poisson(200, load=0.4)),
        ("decima", [], Poisson(200, interarrival_s=25)),
        ("decima", ["arrivals.replay=true"], Replay()),
    ],
)
def test_default_arrivals_follow_the_source(format, given, arrivals):
    job = workloads.Job("j", [workloads.Stage(1, workloads.Constant(1))])
    builder = ScenarioBuilder(lambda *_: workloads.Workload([job], format=format))
    assert builder.build(read_config(None, sets("workload.source=x", *given))).arrivals == arrivals


def test_the_split_holds_whatever_the_runs_seed():
    given = {"workload.source": "synthetic", "workload.test_fraction": 0.2}
    one, other = (load_scenario(None, given | {"seed": seed}) for seed in (1, 2))
    tested = {job.name for job in other.workload.jobs}
    assert len(tested) == 30
    assert tested.isdisjoint(job.name for job in one.for_training().workload.jobs)


def test_memory_requests_apply_to_both_sources():
    given = {"workload.memory": "random", "workload.training_source": "workflows"}
    scenario = load_scenario(None, given)
    assert scenario.training_workload.name == "workflows"
    for workload in (scenario.workload, scenario.training_workload):
        requests = [stage.memory for job in workload.jobs for stage in job.stages]
        assert len(set(requests)) == len(requests)
        assert 0 < min(requests) < max(requests) <= 1


@pytest.mark.parametrize("name", shipped_configs())
def test_shipped_configs_are_valid(name):
    assert mix_of(read_config(name))


def test_a_stand_in_for_the_intended_workload_is_announced():
    with pytest.warns(InputWarning, match="meant for Decima's TPC-H profiles.*stands in"):
        assert load_scenario("batch20").arrivals == workloads.batch(20)
    with warnings.catch_warnings(action="error"):
        load_scenario("batch20", {"workload.source": "synthetic"})


def test_stragglers_count_towards_an_overload():
    with warnings.catch_warnings(action="error"):
        load_scenario(None, {"arrivals.load": 0.8})
    stragglers = {"chance": 0.25, "factor": 3}
    with pytest.warns(InputWarning, match="cannot sustain.* 120%"):
        load_scenario(None, {"arrivals.load": 0.8, "cluster.stragglers": stragglers})


@settings(max_examples=150)
@given(st.integers(0, len(CONFIG)), st.integers(0, 12), st.text('[]{}=."\n,#-019mix ', max_size=6))
def test_a_damaged_config_is_read_or_refused(tmp_path, start, length, noise):
    path = Path(tmp_path, "damaged.toml")
    path.write_text(CONFIG[:start] + noise + CONFIG[start + length :])
    try:
        outcome = read_config(path)
    except InputError as error:
        outcome = str(error)
    assert not isinstance(outcome, str) or outcome.startswith(f"{path}: ")
