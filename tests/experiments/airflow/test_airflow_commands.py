"""`validate`, `diagnose`, `size` and `deploy` on a history whose answers can be worked by hand."""

import json
from pathlib import Path

import pytest

from experiments._airflow.weight_ranges import weight_ranges
from tests.workloads.airflow_answers import Answers, nightly


@pytest.fixture
def history(cli):
    assert cli("convert", nightly().save(Path("answers")), "history.json").status == 0
    return "--workload history.json --figures none"


def words(outcome):
    assert outcome.status == 0, outcome.err
    return " ".join(outcome.out.split())


def test_validate_gives_the_error_of_the_replay(cli, history):
    assert cli("validate history.json --json --figures none").json["mean_error"] == 0
    nightly(slots=3).save(Path("wider"))
    for file in Path("wider").glob("pools*"):
        file.write_text(file.read_text().replace('"slots": 3', '"slots": 2'))
    found = cli("validate wider --out checked")
    assert "(+40.0%). It has 0 of 6 runs within 10%" in words(found)
    assert "pool:db is 2 today" in found.err
    assert Path("checked/validation.png").exists()


def test_a_limit_is_changed_by_a_flag(cli, history):
    command = f"simulate --scheduler airflow {history}"
    assert cli(f"{command} --json").json["mean_jct_s"] == 140
    assert cli(f"{command} --json --limit pool:db=3").json["mean_jct_s"] == 100
    typo = cli(f"{command} --limit pool:bd=3")
    assert (typo.status, "did you mean 'pool:db'" in typo.err) == (2, True)


def test_diagnose_names_the_pool(cli, history):
    found = cli(f"diagnose {history} --json").json
    assert (found["findings"][0]["cause"], found["findings"][0]["seconds"]) == ("the pool db", 240)
    assert (found["remedies"][0]["kind"], found["remedies"][0]["mean_jct_s"]) == ("pool:db", 100)


@pytest.mark.parametrize("limit", ["max_active_runs", "max_active_tasks"])
def test_diagnose_and_size_name_a_limit_of_the_dag(cli, limit):
    answers = Answers(version=2)
    answers.dag("d", {"a": ""}, **{limit: 1})
    for number in range(3):
        answers.run("d", str(number), 0, 100 * number if limit == "max_active_runs" else 0)
        answers.task("a", 100 * number, 100 * number + 100)
    flags = f"--workload {answers.save(Path('answers'))} --figures none"
    assert f"The main cause is {limit} of d (50% of" in words(cli(f"diagnose {flags}"))
    assert f"set `{limit}=3` in the DAG d" in words(cli(f"size {flags} --target", "max under 150s"))


@pytest.mark.parametrize(
    ("target", "advice"),
    [("2 min", {"pool:db": 3}), ("200s", {"pool:db": 1, "parallelism": 1}), ("90s", None)],
)
def test_size_raises_or_lowers_the_least(cli, history, target, advice):
    found = cli(f"size {history} --json --target", f"p95 under {target}").json["advice"]
    assert (found and {each["limit"]: each["advised"] for each in found}) == advice


def test_size_draws_its_advice(cli, history):
    sized = cli("size --workload history.json --out sized --target", "p95 under 2 min")
    assert "give the pool db 3 slots" in words(sized)
    assert Path("sized/size.png").exists()


def test_deploy_puts_the_long_task_first_and_states_the_gain_on_later_runs(cli, history):
    found = cli("deploy --workload history.json --out p --json").json
    assert (found["fitted_runs"], found["later_runs"]) == (
        4,
        {"runs": 2, "before_s": 140, "after_s": 100},
    )
    weights = json.loads(Path("p/priorities.json").read_text())["priorities"]["etl"]
    assert weights["long"] > min(weights["a"], weights["b"])


def test_deploy_writes_nothing_without_a_gain(cli):
    found = cli("deploy --out p --workload", nightly(slots=3).save(Path("answers")))
    assert "nothing is written" in words(found)
    assert not Path("p").exists()


def test_deploy_does_not_fit_on_the_later_runs(cli):
    answers = nightly(nights=4, slots=3)
    answers.pools["db"] = 2
    for each in answers.instances:
        each["pool"] = "default_pool"
    later = nightly(nights=6)
    answers.runs += later.runs[4:]
    answers.instances += [i | {"task_id": i["task_id"] + "2"} for i in later.instances[16:]]
    answers.tasks["etl"] += [{"task_id": f"{task}2"} for task in ("a", "b", "long", "end")]
    found = cli("deploy --out p --json --workload", answers.save(Path("answers"))).json
    assert (found["gain"], found["folder"]) == (0, None)


def test_weights_deployed_from_the_folder_are_fitted_again_and_others_are_left_alone(cli, history):
    cli("deploy --workload history.json --out p")
    deployed = json.loads(Path("p/priorities.json").read_text())["priorities"]["etl"]
    answers = nightly()
    for each in (*answers.instances, *answers.tasks["etl"]):
        each["priority_weight"] = deployed[each["task_id"]]
    flags = f"--workload {answers.save(Path('later'))} --json"
    assert cli(f"deploy {flags} --out q").json["left_alone"] == ["etl"]
    assert cli(f"deploy {flags} --out p --overwrite").json["left_alone"] == []


def test_the_order_that_users_set_between_dags_stays():
    present = {
        "usual": {"a": 30, "b": 1},
        "small": {"a": 2},
        "urgent": {"a": 20, "b": 10},
        "by hand": {"a": 40, "b": 900},
    }
    ranges = weight_ranges(present, {"usual": 1, "small": 1, "urgent": 10})
    assert ranges == {"usual": (1, 30), "small": (1, 30), "urgent": (31, 39)}


def test_deploy_refuses_the_options_of_spark(cli, history):
    found = cli("deploy --workload history.json --out p --scheduler learned")
    assert (found.status, "only fixed priorities" in found.err) == (2, True)


def test_a_table_names_its_limits_and_a_flag_sizes_them(cli):
    rows = ["job,stage,parents,tasks,duration,holds,job limit", 'a,x,,4,10,"db = 2; gpu",runs']
    Path("limited.csv").write_text("\n".join([*rows, "b,x,,1,10,,runs"]))
    flags = "--workload limited.csv --executors 8 --figures none --json --limit gpu=9"
    in_turn = cli(f"simulate --scheduler fifo {flags} --limit db=4 --limit runs=1")
    assert in_turn.json["makespan_s"] == 30
    found = cli(f"diagnose {flags} --limit db=2 --limit runs=2").json
    assert found["findings"][0]["cause"] == "the limit db"
    assert "unknown limit 'runs'" in cli(f"simulate --scheduler fifo {flags} --limit db=4").err
