"""The API takes what is unambiguous, and otherwise names the wrong argument at the call."""

import shutil
from pathlib import Path

import pytest

from agents import FittedParameters, make_scheduler, train, tune
from agents.names import SchedulerName
from experiments import compare
from sched_sim import Cluster, Order, Scenario, Scheduler, simulate
from workloads import Constant, InputError, Job, Poisson, Stage, Workload, load

LONG, SHORT = Job("long", [Stage(1, Constant(4))]), Job("short", [Stage(1, Constant(1))])
WORKLOAD, ONE = Workload([LONG, SHORT]), Cluster(executors=1)
SCENARIO = Scenario(WORKLOAD, cluster=ONE)


class Last(Scheduler):
    def decide(self, view):
        return Order(view.open_stages[-1])


@pytest.mark.parametrize("scheduler", ["srpt", Last, Last()])
def test_a_scheduler_by_name_class_or_object(scheduler):
    assert SCENARIO.run(scheduler).jct_s.tolist() == [5, 1]
    assert simulate(SCENARIO.sequence(), scheduler, ONE).jct_s.tolist() == [5, 1]


def test_a_scheduler_by_path(cli):
    shutil.copytree(SchedulerName.parse("learned").policy_folder, "fair")
    shutil.copytree("fair", "mine")
    FittedParameters(scheduler="weighted-fair", parameters={"alpha": -2}).save("fit.json")
    policy = type(make_scheduler("learned"))
    assert type(make_scheduler("mine")) is type(make_scheduler(Path("fair"))) is policy
    assert type(make_scheduler("fair")) is not policy
    assert make_scheduler("fit.json").parameters == {"alpha": -2}
    assert "did you mean 'learned:mine'" in cli("simulate --workload jobs.csv --scheduler mine").err


def test_names_and_objects_mix_and_a_label_keeps_the_role_of_its_name():
    listed = compare(SCENARIO, ["fifo", Last()]).summary()["schedulers"]
    assert {name: row["mean_jct_s"] for name, row in listed.items()} == {"fifo": 4.5, "Last": 3}
    labelled = {"Ours": Last(), "Fair": "fair", "Steep": "weighted-fair"}
    found = compare(SCENARIO, labelled, parameters={"Steep": {"alpha": -2}}).summary()
    assert (list(found["schedulers"]), found["baseline"]) == (list(labelled), "Fair")
    assert found["schedulers"]["Steep"]["parameters"] == {"alpha": -2}


def test_the_forms_of_a_scenario():
    assert Scenario(WORKLOAD, ONE) == Scenario([LONG, SHORT], ONE) == SCENARIO
    arrivals = Poisson(3, load=0.5)
    assert Scenario(WORKLOAD, ONE, arrivals) == Scenario(WORKLOAD, arrivals, ONE)
    assert Scenario("synthetic").workload.jobs == load("synthetic").jobs
    assert compare(WORKLOAD, "fifo").summary()["schedulers"]["fifo"]["mean_jct_s"] == 2.5


def test_processes_alone_can_feed_a_run():
    def user(simulation):
        for job in (LONG, SHORT):
            yield simulation.job_end(simulation.submit(job))

    scenario = Scenario(cluster=ONE, sources=[user])
    assert scenario.run("fair").end_s.tolist() == [4, 5]
    assert compare(scenario, ["fair", "fifo"]).summary()["schedulers"]["fifo"]["mean_jct_s"] == 2.5


def job_with(parents):
    stages = [Stage(1, Constant(1), name=name) for name in ("scan", "twin", "twin")]
    return Job("query", [*stages, Stage(1, Constant(1), parents, "join")])


@pytest.mark.parametrize(
    ("parents", "positions"), [(["scan", 2], (0, 2)), ("scan", (0,)), (1, (1,))]
)
def test_parents_by_name(parents, positions):
    assert job_with(parents).stages[-1].parents == positions


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: job_with(["scn"]), "join has an unknown parent 'scn'; did you mean 'scan'"),
        (lambda: job_with(["twin"]), "the name of several stages"),
        (lambda: job_with([0.5]), "no position or name, but 0.5"),
        (lambda: Job("query", [3]), "stages: each must be a Stage, not 3"),
        (lambda: Workload([Stage(1, Constant(1))]), "jobs: each must be a Job"),
        (lambda: Scenario(ONE), "workload: .* type Cluster"),
        (lambda: Scenario(WORKLOAD, 8), "arrivals: .* not 8"),
        (lambda: Scenario(WORKLOAD, cluster=8), "cluster: .* not 8"),
        (lambda: Scenario(WORKLOAD, sources=[3]), "sources: "),
        (lambda: Scenario(arrivals=Poisson(3, load=0.5)), "workload: is missing"),
        (lambda: Scenario().run("fair"), "no job arrived"),
        (lambda: SCENARIO.run(None), "scheduler: .* not None"),
        (lambda: SCENARIO.run("fair", "fifo"), "sequence: .* not 'fifo'"),
        (lambda: simulate(WORKLOAD, "fair"), "sequence: .* type Workload"),
        (lambda: make_scheduler(Last), "name: .* the class Last"),
        (lambda: make_scheduler("fair", WORKLOAD), "scenario: .* type Workload"),
        (lambda: compare("tpch"), "scenario: .* not 'tpch'"),
        (lambda: train(WORKLOAD, "unused"), "scenarios: .* type Workload"),
        (lambda: tune("demo"), "scenarios: .* not 'demo'"),
    ],
)
def test_a_wrong_argument_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
