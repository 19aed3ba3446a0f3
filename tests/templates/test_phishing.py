import csv
import json

import pytest

import chainwf
from chainwf import templates


def served(folder, **params):
    """Each host's probability, by a stream of the live template."""
    file = templates.create("phishing-live", folder)[0]
    options = [f"--param={name}={value}" for name, value in params.items()]
    return ["run", file, "--stream", "--final", "--show", "scored", "--format", "json", *options]


def probabilities(done):
    assert done.returncode == 0, done.stderr
    return {row["host"]: row["probability"] for row in json.loads(done.stdout)}


@pytest.mark.slow
def test_the_sample_model_is_the_one_that_training_gives(made):
    project = made("phishing-domains")
    project.run()
    trained = probabilities(
        project.cli(
            *served(
                project / "a",
                model="out/phishing-model.json",
                queries="data/synthetic-dns.jsonl",
                trusted="data/synthetic-trusted.txt",
            )
        )
    )
    assert probabilities(project.cli(*served(project / "b"))) == pytest.approx(trained, abs=1e-4)
    assert len(trained) > 1_000


def test_the_stream_judges_real_hosts_as_the_training_run_does(made, data):
    project, log = made("phishing-domains"), data / "dns/zeek-wrccdc-dns.log.gz"
    trusted = project.put("trusted.txt", "wrccdc.org\n")
    common = {"format": "zeek_dns", "trusted": trusted}
    result = project.run(
        params=common | {"log": log, "labels": data / "dns/phishing-hosts-ebbu2017.csv"}, show=["judged", "name_scores"]
    )
    assert result["name_scores"]["auc"][0].as_py() > 0.65
    assert any("labelled hosts that are not in the log" in warning.message for warning in result.warnings)
    offline = {row["host"]: row["probability"] for row in result["judged"].to_pylist()}
    live = probabilities(project.cli(*served(project / "live", **common, queries=log, model="out/phishing-model.json")))
    assert len(offline) > 1_000
    assert {host: live[host] for host in offline} == pytest.approx(offline)
    assert not [host for host in live if host.endswith((".wrccdc.org", ".arpa")) or "." not in host]


@pytest.mark.slow
def test_traffic_changes_what_is_made_of_a_name(made):
    project = made("phishing-live")
    model = project.put("model.json", (project / "parts/synthetic-phishing-model.json").read_text())
    labels = dict(csv.reader(templates.samples.host_labels().splitlines()))

    def accuracy(**params):
        rows = project.rows(None, "scored", params={"model": model, **params})
        return sum(row["prediction"] == labels[row["host"]] for row in rows) / len(rows)

    by_name = accuracy(requests=project / "data/synthetic-proxy.jsonl")
    assert accuracy(queries=project / "data/synthetic-dns.jsonl") > by_name + 0.04 > 0.75


def test_the_sample_model_never_judges_real_traffic(made):
    project = made("phishing-live")
    (problem,) = chainwf.check(project.file, {"queries": project.put("own.jsonl", "")})
    assert "the parameter 'model' needs a value" in problem.message
