"""Spark on YARN, from HDFS to HDFS, with two data nodes. Everything is a real process on loopback."""

import pyarrow.parquet as pq
import pytest
from clusters import Hadoop, Spark
from harness import Project, unordered
from ruamel.yaml import YAML
from servers import Missing

import chainwf
from chainwf import templates
from chainwf.connectors.files.remote import Location
from chainwf.core.remote_path import copy, files_under

pytestmark = [pytest.mark.xdist_group("yarn"), pytest.mark.thorough]

REQUESTS = """SELECT printf('http://site%d.example/page/%d', hash(n, 1) % 100, n) AS url,
    CAST(hash(n, 3) % 50000 AS BIGINT) AS bytes FROM range(500000) t(n)"""
CHAINING = """
params: {root: {type: text}}
nodes:
  requests: {type: read, path: "${root}/requests.parquet"}
  with_site: {type: derive, input: requests, columns: {site: "split_part(url, '/', 3)"}}
  per_site: {type: group_by, input: with_site, keys: [site], aggregates: {hits: count(*), bytes: sum(bytes)}}
  report: {type: write, input: per_site, path: "${root}/sites"}
"""


@pytest.fixture(scope="module")
def yarn():
    try:
        with Hadoop.started(data_nodes=2) as hadoop:
            hadoop.start_yarn()
            with Spark.started(hadoop) as spark:
                yield hadoop, {"remote": spark.url, "staging": hadoop.folder()}
    except Missing as missing:
        pytest.skip(str(missing))


def rows_of(folder):
    return unordered(pq.read_table(folder).to_pylist())


def test_dns_analytics_writes_what_the_embedded_engine_does(yarn, tmp_path):
    (hadoop, cluster), project = yarn, Project(tmp_path, "duckdb")
    project.file = templates.create("dns-analytics", tmp_path)[0]
    root, result = Location.of_url(hadoop.folder()).remote, templates.TEMPLATES["dns-analytics"].result
    copy(tmp_path / "data", root / "data")
    declared = YAML(typ="safe").load(project.file)["params"]
    params = {
        name: f"{root}/{one['sample']}" for name, one in declared.items() if isinstance(one, dict) and "sample" in one
    }
    found = chainwf.run(project.file, params | {"out": f"{root}/out"}, show=result, **cluster)
    assert unordered(found[result].to_pylist()) == unordered(project.rows(None, result))
    copy(root / "out", tmp_path / "fetched")
    assert rows_of(tmp_path / "fetched/queries") == rows_of(tmp_path / "out/queries") != []


def test_the_chaining_experiment_survives_the_loss_of_a_data_node(yarn, tmp_path):
    (hadoop, cluster), project = yarn, Project(tmp_path, "duckdb")
    pq.write_table(chainwf.sql(REQUESTS), tmp_path / "requests.parquet")
    project.run(CHAINING, {"root": str(tmp_path)})
    root, staged = Location.of_url(hadoop.folder()).remote, Location.of_url(cluster["staging"]).remote
    copy(tmp_path / "requests.parquet", root / "requests.parquet")
    flags = [f"--{name}={value}" for name, value in cluster.items()]
    for way in ([], ["--no-chain"]):
        with project.start("run", "flow.yaml", "-p", f"root={root}", *flags, *way) as run:
            if way:
                hadoop.wait_until(
                    lambda: run.poll() is not None or any("part-" in name for name in files_under(staged))
                )
                hadoop.kill("data0")
                assert run.poll() is None
            assert run.wait(400) == 0, run.stderr.read()
        copy(root / "sites", fetched := tmp_path / f"fetched{len(way)}")
        assert rows_of(fetched) == rows_of(tmp_path / "sites")
        assert files_under(staged) == {}
