import pytest

import chainwf

REPORT = "Umsatz\n\nOrt;Tag;Betrag;Stück;PLZ\nA;31.01.2026;1.200,50;1;01067\nB;01.02.2026;2,25;2;10115\nGesamt;;1.202,75;3;\n"


def pinned(project, *arguments):
    outcome = project.cli("inspect", *arguments)
    assert outcome.returncode == 0, outcome.stderr
    text, _, node = outcome.stdout.partition("nodes:\n")
    return text, project.write("nodes:\n" + node)


def test_inspect_describes_a_file_and_its_node_reads_the_same(project):
    detected = project.read(REPORT)
    text, workflow = pinned(project, "data.csv")
    assert "csv, 5 columns, 3 rows read, 0 bad, 2 skipped" in text
    assert "row 3 (Gesamt): its numbers are the sums of the 2 rows above" in text
    assert all(
        setting in workflow.read_text() for setting in ("delimiter: ;", "skip: 2", "decimal:", "%d.%m.%Y", "PLZ: text")
    )
    result = chainwf.run(workflow)
    assert result["data"].to_pylist() == detected
    assert [warning.message for warning in result.warnings] == ["data.csv, line 6 looks like a total"]


def test_inspect_shows_bad_rows(project):
    project.put("x.csv", "a,b\n1,2\n3,4,5\n6,7\n")
    assert "x.csv, line 3: it has 3 fields" in pinned(project, "x.csv")[0]


def test_inspect_names_the_flag_that_settles_an_ambiguity(project):
    project.put("x.csv", "€,b\n€,1\n".encode("cp1252"))
    outcome = project.cli("inspect", "x.csv")
    assert (outcome.returncode, "-s encoding=windows-1252" in outcome.stderr) == (2, True)
    assert "€" in pinned(project, "x.csv", "-s", "encoding=windows-1252")[0]


def test_inspect_finds_subtotals_by_their_numbers(project, data):
    text, _ = pinned(project, data / "tables/btw13_kerg.csv", "-s", "encoding=windows-1252", "-s", "header=3")
    assert text.count("\n  row ") == 17
    assert "Bundesgebiet" in text


@pytest.mark.parametrize(
    ("file", "format"),
    [
        ("logs/apache_combined_2015.log.gz", "apache"),
        ("logs/loghub/OpenSSH_2k.log", "syslog"),
        ("logs/loghub/Apache_2k.log", "text"),
        ("dns/bind-queries-2015.log", "bind"),
        ("dns/dnsmasq.log", "dnsmasq"),
        ("dns/zeek-wrccdc-dns.json.gz", "zeek_dns"),
        ("netflow/zeek-conn.log", "zeek"),
        ("graph/facebook_combined.txt", "edges"),
        ("tables/AirQualityUCI.xlsx", "xlsx"),
        ("churn/Telco-Customer-Churn.csv", "csv"),
    ],
)
def test_inspect_recognises_real_files(project, data, file, format):
    text, workflow = pinned(project, data / file)
    assert f": {format}, " in text
    assert "look like totals" not in text
    assert f"{len(chainwf.run(workflow)['data']):,} rows read, 0 bad" in text
