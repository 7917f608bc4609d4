import shutil
from pathlib import Path

import pytest

from workloads import load, save
from workloads.masking import masked

STORED = Path(__file__).parents[1] / "stored"
STREAM = "0a1b2c3d-0000-4000-8000-00000000aaaa"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "SELECT a FROM t1 WHERE b = 'x y' OR c > 1.5",
            "SELECT a FROM t1 WHERE b = '?' OR c > ?",
        ),
        ('select 1 where b in ("x", -20, 0xF)', "select ? where b in ('?', -?, ?)"),
        (r"where a = 'it'' s' or b = 'c\' d' or c = ''", "where a = '?' or b = '?' or c = '?'"),
        ("-- don't\nselect a where b='x'", "-- don't\nselect a where b='?'"),
        ("O'Neil: where b = '%x%' limit 5", "O'?' limit ?"),
        ("where b = 'cut sho...", "where b = '?'"),
        ("df.where(df.id.isin(77, 78))", "df.where(df.id.isin(?, ?))"),
        ("jdbc:mysql://ana:p@ss/w@db/pay?a=x&b=y", "jdbc:mysql://?@db/pay?a=?&b=?"),
        ("jdbc:sqlserver://db;user=ana;pwd={a b;c};x=y", "jdbc:sqlserver://db;user=?;pwd=?;x=?"),
        ("Server=db;Password=two words;x=y", "Server=db;Password=?;x=?"),
        ("where b = \u201cx y\u201d", "where b = '?'"),
        ("jdbc:oracle:thin:ana/tiger@db", "jdbc:oracle:thin:?@db"),
        ("load https://ana:cutsho...", "load https://?..."),
        ("Listing 2 paths: s3://b/t/mail=a.b/part", "Listing 2 paths: s3://b/t/mail=?"),
        ("SET fs.azure.account.key.lake.net=abc", "SET fs.azure.account.key.lake.net=?"),
        ("--db-password abc Authorization: Bearer x", "--db-password ? Authorization: Bearer ?"),
    ],
)
def test_literals_and_credentials_go_and_the_rest_stays(text, expected):
    assert masked(text) == masked(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        "query 72 of Ana's and the analysts' report for 2024",
        "count at <console>:26",
        "select at /jobs/etl.py:40",
        "join on a.key = b.key",
        '/* "node_id": "model.shop.orders" */',
        f"clicks\nid = {STREAM}\nrunId = {STREAM}\nbatch = 3",
    ],
)
def test_labels_and_call_sites_stay_whole(text):
    assert masked(text) == text


def test_a_workload_stored_with_its_secrets_opens_as_the_log_does_now(tmp_path):
    old = shutil.copy(STORED / "version-2/spark-workload.json", tmp_path)
    assert "hunter2" in Path(old).read_text()
    new = load(STORED / "version-3/spark-workload.json")
    for one, other in zip(load(old).jobs, new.jobs, strict=True):
        assert (one.name, one.after, one.attributes) == (other.name, other.after, other.attributes)
    save(load(old), tmp_path / "again.json")
    assert "hunter2" not in (tmp_path / "again.json").read_text()
