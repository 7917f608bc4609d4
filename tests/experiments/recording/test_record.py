"""What `sched-sim record` does before Spark starts. tests/spark has the rest."""

from dataclasses import replace
from pathlib import Path

import pytest

from experiments._recording import spark, tpch
from experiments._recording.folder import claimed
from experiments._recording.queries import read_queries, split_statements
from experiments._recording.record import Plan, missing_steps
from workloads import InputError


@pytest.fixture
def files(cli):
    for name, text in {
        "one.sql": "SELECT 1;",
        "two.sql": "SELECT 1;\n\nSELECT 2",
        "blank.sql": "-- nothing; at all\n",
        "more/one.sql": "SELECT 3",
        "a/t.parquet": "",
        "b/t.parquet": "",
    }.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def test_statements_end_at_semicolons_outside_quotes_and_comments():
    text = (
        '-- a; b\nSELECT \';\', "a\\";", `x;y` /* ; */ FROM t;;\n\nSELECT /*+ HINT(;) */ 2 -- end'
    )
    assert [(s.sql, s.place) for s in split_statements(text, "f")] == [
        ('SELECT \';\', "a\\";", `x;y` /* ; */ FROM t', "f, line 2"),
        ("SELECT /*+ HINT(;) */ 2", "f, line 4"),
    ]


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_query_may_come_from_a_windows_editor(encoding):
    Path("saved.sql").write_bytes("SELECT 'é';\r\n".encode(encoding))
    assert read_queries([Path("saved.sql")], None, None)[0].statement.sql == "SELECT 'é'"


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("gone.sql", "gone.sql: no such file"),
        ("two.sql", "two.sql, line 3: a second statement"),
        ("blank.sql", "blank.sql: holds no SQL statement"),
        ("a", "a: holds no .sql file"),
        ("one.sql more", "the names must differ"),
        ("one.sql --tables more", "more: holds no Parquet file"),
        ("one.sql --scales 1", "apart from SQL files"),
        ("tpch --tables a", "tpch generates its tables"),
        ("tpch --queries 23", "from 1 to 22, not 23"),
        ("tpch --scales nan", "a scale is from"),
        ("tpch --levels 1,x", "--levels: needs whole numbers"),
        ("tpch --levels 0", "levels must be 1 or more"),
        ("tpch --repeats 0", "repeats must be at least 1"),
        ("tpch --master local[4]", "use --master local with --levels"),
        ("tpch --conf memory", "needs spark.KEY=VALUE"),
    ],
)
def test_mistakes_are_explained_before_anything_is_written(cli, words, message):
    outcome = cli(f"record {words} --out new")
    assert outcome.status == 2
    assert message in outcome.err
    assert not Path("new").exists()


def test_a_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.setattr(spark, "find_spec", lambda name: None)
    outcome = cli("record tpch --out new")
    assert outcome.status == 2
    assert 'pip install ".[spark]"' in outcome.err


@pytest.mark.parametrize(
    ("home", "message"), [("", "Java was not found"), ("nowhere", "JAVA_HOME is nowhere")]
)
def test_missing_java_is_named(cli, monkeypatch, home, message):
    monkeypatch.setattr(spark, "find_spec", lambda name: object())
    monkeypatch.setenv("JAVA_HOME", home)
    monkeypatch.setenv("PATH", "")
    outcome = cli("record tpch --out new")
    assert outcome.status == 2
    assert message in outcome.err


def test_a_folder_with_other_files_or_a_running_recording_is_refused(tmp_path):
    with claimed(tmp_path / "run"):
        with pytest.raises(InputError, match="another process"), claimed(tmp_path / "run"):
            pass
        with pytest.raises(InputError, match="holds no recording"), claimed(tmp_path):
            pass
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_each_level_warms_up_without_the_largest_scale_and_measures_that_first(tmp_path):
    plan = Plan(tpch.tpch_queries([1, 0.1], [6], tmp_path), levels=[1, 2])
    assert [str(step) for step in missing_steps(plan, tmp_path)] == [
        "q06-sf0.1 at level 2, warm-up",
        "q06-sf1 at level 2",
        "q06-sf0.1 at level 2",
        "q06-sf0.1 at level 1, warm-up",
        "q06-sf1 at level 1",
        "q06-sf0.1 at level 1",
    ]


@pytest.mark.usefixtures("files")
def test_runs_stop_counting_when_the_query_its_tables_or_the_settings_change():
    def label(file="one.sql", tables="a", **changes):
        plan = replace(Plan(read_queries([Path(file)], Path(tables), None), [1]), **changes)
        return plan.label(plan.queries[0])

    assert label() == label(levels=[1, 2], repeats=3)
    others = label("more/one.sql"), label(tables="b"), label(settings={"spark.x": "1"})
    assert len({label(), *others}) == 4


def test_local_spark_stays_on_loopback_and_a_cluster_gets_a_core_per_slot():
    local = spark.spark_settings("local", 2, {"spark.driver.memory": "1g"})
    assert (local["spark.master"], local["spark.driver.memory"]) == ("local[2]", "1g")
    assert (local["spark.driver.bindAddress"], local["spark.ui.enabled"]) == ("127.0.0.1", "false")
    cluster = spark.spark_settings("yarn", 8, {})
    assert (cluster["spark.executor.instances"], cluster["spark.executor.cores"]) == ("8", "1")
