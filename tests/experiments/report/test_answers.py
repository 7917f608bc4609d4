"""Each result opens with a true answer, and fits a terminal."""

import shlex
from pathlib import Path

import pytest

from experiments import compare
from experiments._cli.app import _commands
from experiments._text import aligned, signed
from sched_sim import Cluster, Scenario
from workloads import Constant, Fixed, Job, Stage


def answer(outcome):
    assert outcome.status == 0, outcome.err
    return " ".join(outcome.out.strip().split("\n\n")[0].split())


def test_the_answer_names_the_best_and_what_it_costs(cli):
    Path("w.csv").write_text("job,stage,parents,tasks,duration\nlong,s,,1,2\nshort,s,,1,1\n")
    line = "compare --workload w.csv --executors 1 --figures none --schedulers fifo,sjf-cp"
    assert answer(cli(line)).startswith(
        "sjf-cp has the lowest mean job completion time (JCT), 2.00 s: 20% below fifo (one "
        "sequence, so no interval). In this sequence, it raises the JCT of the largest jobs (+50%)"
    )
    assert "Keep sjf-cp, since none of the others beats it" in answer(
        cli(line, "--baseline=sjf-cp")
    )
    assert "give the same" in answer(cli(line, "--executors=2"))
    Path("w.csv").write_text(
        "job,stage,parents,tasks,duration,arrival\nlong,a,,1,4,0\nlong,b,a,1,6,0\nshort,s,,1,1,4\n"
    )
    assert "the longest JCT (+10%)" in answer(cli(line))


def test_a_small_gain_is_given_as_the_reason_to_keep_the_baseline(cli):
    Path("w.csv").write_text("job,stage,parents,tasks,duration\nlong,s,,1,1.03\nshort,s,,1,1\n")
    found = answer(
        cli("compare --workload w.csv --executors 1 --schedulers fifo,srpt --figures none")
    )
    assert "1.0% below fifo" in found
    assert "Keep fifo, since a gain of under 2% is seldom worth a change" in found


@pytest.mark.parametrize(
    ("long_s", "price"),
    [
        ((10, 10, 10), "it is clearly worse in the JCT of the largest jobs (+20%)"),
        ((10, 1, 1), "It also raises the JCT of the largest jobs (+12%), which may be chance"),
    ],
)
def test_worse_is_said_only_where_the_interval_shows_it(long_s, price):
    # srpt delays the first job by the second one's 2 s, if that is the shorter.
    jobs = [Job(str(seconds), [Stage(1, Constant(seconds))]) for seconds in (1, 2, 10)]
    arrivals = Fixed({k: ((0, str(seconds)), (0, "2")) for k, seconds in enumerate(long_s)})
    scenario = Scenario(jobs, arrivals, Cluster(executors=1))
    assert price in " ".join(repr(compare(scenario, ["fifo", "srpt"])).split())


def test_no_change_has_no_sign():
    assert [signed(share) for share in (-0.0001, -0.004, 0.25)] == ["0.0%", "-0.4%", "+25%"]


def test_a_lead_that_may_be_chance_is_called_so(cli):
    line = "compare --workload synthetic --jobs 6 --figures none --schedulers fifo,sjf-cp"
    assert (
        cli(line, "--sequences=2", "--json").json["schedulers"]["sjf-cp"]["against_baseline"][
            "verdict"
        ]
        == "no clear difference"
    )
    assert "which may be chance" in answer(cli(line, "--sequences=2"))


def test_a_warning_stands_beside_the_answer_in_the_report(cli):
    cli("compare --workload jobs.csv --jobs 3 --load 2 --sequences 1 --schedulers fifo --out run")
    assert "Warning: load: the cluster cannot sustain" in Path("run/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    "line",
    [
        "compare --price 1 --sequences 3",
        "sweep --over load=0.2,0.3 --sequences 2",
        "explain --scheduler learned --baseline fair,tuned,fifo --sequences 1",
        "diagnose",
        "size --target p95<200s --price 1 --fixed",
    ],
)
def test_results_fit_80_columns(cli, line):
    more = ["--schedulers=fair,fifo,tuned"] * line.startswith(("compare", "sweep"))
    outcome = cli(f"{line} --workload synthetic --jobs 8 --figures none", *more)
    assert answer(outcome).endswith(".")
    assert max(map(len, outcome.out.splitlines())) <= 80


def test_wide_shows_the_columns_that_had_no_room(cli):
    line = "compare --workload jobs.csv --schedulers fair,fifo --figures none"
    assert ("decision" in cli(line).out, "decision" in cli(line, "--wide").out) == (False, True)


def test_a_table_that_is_too_wide_loses_nothing():
    rows = [["name", "aaaa", "bbbb", "cccc"], ["x", "1", "2", "3"]]
    assert aligned(rows, width=16) == "name  aaaa  bbbb\nx        1     2\n\nname  cccc\nx        3"


def test_each_commands_help_has_an_example_with_its_own_flags(cli):
    for command, example in (pair for section in _commands().values() for pair in section.items()):
        text = cli(f"{command.__name__} --help").out
        listing, _, shown = text.partition("Example:")
        assert shlex.split(shown.replace("\\\n", ""))[2:] == shlex.split(example)
        assert all(f"  {word} " in listing for word in example.split() if word.startswith("--"))
        assert max(map(len, text.splitlines())) <= 80


def test_an_id_is_never_broken_across_lines():
    name = "application_1751493828576_0001"
    rows = [["application", "a" * 20, "b" * 20, "c" * 20], [name, "1", "2", ""]]
    assert aligned(rows).count(name) == 1  # nor repeated beside nothing
