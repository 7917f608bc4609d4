"""Each result opens with a true answer, and fits a terminal."""

import shlex
from pathlib import Path

import pytest

from experiments._cli.app import _commands
from experiments._text import aligned


def answer(outcome):
    assert outcome.status == 0, outcome.err
    return " ".join(outcome.out.strip().split("\n\n")[0].split())


def test_the_answer_names_the_best_and_what_it_costs(cli):
    Path("w.csv").write_text("job,stage,parents,tasks,duration\nlong,s,,1,2\nshort,s,,1,1\n")
    line = "compare --workload w.csv --executors 1 --figures none --schedulers fifo,sjf-cp"
    assert answer(cli(line)).startswith(
        "sjf-cp has the lowest mean job completion time (JCT), 2.00 s: 20% below fifo (one "
        "sequence, so no interval). Against fifo, it is worse in the JCT of the largest jobs (+50%)"
    )
    assert "Keep sjf-cp" in answer(cli(line, "--baseline=sjf-cp"))
    assert "give the same" in answer(cli(line, "--executors=2"))
    Path("w.csv").write_text(
        "job,stage,parents,tasks,duration,arrival\nlong,a,,1,4,0\nlong,b,a,1,6,0\nshort,s,,1,1,4\n"
    )
    assert "the longest JCT (+10%)" in answer(cli(line))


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
