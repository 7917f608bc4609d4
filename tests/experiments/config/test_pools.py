from pathlib import Path

import pytest

from experiments import load_scenario
from experiments._config.pools import read_pools
from sched_sim import Pool
from workloads import InputError, InputWarning

XML = """<?xml version="1.0" encoding="UTF-8"?>
<!-- who gets what -->
<allocations>
  <pool name="etl">
    <schedulingMode> fair </schedulingMode><weight>3</weight><minShare>
      2
    </minShare>
  </pool>
  <pool name="büro"/>
</allocations>
"""


@pytest.fixture
def read(tmp_path):
    def from_text(text, encoding="utf-8"):
        (tmp_path / "pools.xml").write_bytes(text.encode(encoding))
        return read_pools(tmp_path / "pools.xml")

    return from_text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_are_trimmed_and_missing_ones_are_sparks_defaults(read, encoding):
    assert read(XML, encoding) == [
        Pool(name="etl", weight=3, min_share=2, mode="fair"),
        Pool(name="büro", weight=1, min_share=0, mode="fifo"),
    ]


@pytest.mark.parametrize(
    ("pools", "message"),
    [
        ('<pool name="a"><weight>2.5</weight></pool>', "no whole number, so Spark uses 1"),
        ('<pool name="a"><schedulingMode>NONE</schedulingMode></pool>', "Spark uses FIFO"),
        ('<pool name="a"><minshare>4</minshare></pool>', "did you mean 'minShare'"),
        ('<pool name="a" weight="4"/>', "ignores the attribute weight"),
        ('<pool name="a"><weight>9</weight></pool><pool name="a"/>', "the last one counts"),
        ('<pool name="a"/><pool/>', "number 2 has no name"),
    ],
)
def test_what_spark_passes_over_gets_a_warning(read, pools, message):
    with pytest.warns(InputWarning, match=f"pools.xml: .*{message}"):
        assert read(f"<allocations>{pools}</allocations>") == [Pool(name="a")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        (XML[:-9], "line 10, .*not valid XML"),
        ('<allocations><queue name="a"/></allocations>', "holds no <pool>"),
        ('<pool name="a"><weight>0</weight></pool>', "pool 'a': weight: .*greater than 0"),
        ('<!DOCTYPE a [<!ENTITY w "2">]><pool name="a"><weight>&w;</weight></pool>', "entities"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused(read, text, message):
    with pytest.raises(InputError, match=f"pools.xml: .*{message}"):
        read(text)


def test_flags_add_to_the_file_and_the_saved_config_finds_it_again(cli):
    Path("pools.xml").write_text(XML, "utf-8")
    flags = "--pools pools.xml --pool etl:cap=4,minShare=1 --assign etl:long --assign adhoc:short"
    outcome = cli(f"simulate --workload jobs.csv --scheduler fair {flags} --out a --figures none")
    assert "no job is in 1 pool, such as 'büro'" in outcome.err
    with pytest.warns(InputWarning):
        etl, _, adhoc = load_scenario("a/config.toml").cluster.pools
    assert etl == Pool(name="etl", weight=3, min_share=1, cap=4, mode="fair")
    assert adhoc == Pool(name="adhoc")
