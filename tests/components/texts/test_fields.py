"""`parse`, `user_agent` and `geoip`."""

import datetime
import gzip

import pytest
from harness import tuples
from mmdb_writer import MMDBWriter
from netaddr import IPSet

import chainwf

CHROME = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0.6099 Safari/537.36"
)


def texts(*values):
    return [{"t": value} for value in values]


def test_parse_types_as_read_does_and_keeps_every_row(project):
    rows = texts("n=1 at=2026-03-01", None, "prose here", "", "n=2 zip=007")
    settings = {"column": "t", "format": "logfmt", "on_bad_rows": "reject"}
    assert [row[1:] for row in tuples(project.component("parse", rows, **settings))] == [
        (1, datetime.date(2026, 3, 1), None),
        *[(None, None, None)] * 2,
        (2, None, "007"),
    ]
    (reject,) = project.component("parse", rows, port="rejects", **settings)
    assert reject == {"t": "prose here", "reason": "the line is not made of  key=value  pairs"}
    with pytest.raises(chainwf.RunError, match="not made of"):
        project.component("parse", rows, column="t", format="logfmt")


def test_a_late_value_widens_its_field(project):
    flow = """
        rows: {type: sql, query: "SELECT 'id ' || if(n = 299999, '1.5', n::text) AS t FROM range(300000) r(n)"}
        parsed: {type: parse, input: rows, column: t, pattern: 'id (?P<n>.+)', prefix: p_}
        out: {type: sql, query: SELECT sum(p_n) AS total FROM parsed}
    """
    assert project.rows(flow) == [{"total": sum(range(299_999)) + 1.5}]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("logs/apache_combined_2015.log.gz", {"format": "apache"}),
        ("logs/loghub/OpenSSH_2k.log", {"format": "syslog", "year": 2026}),
        ("dns/zeek-wrccdc-dns.json.gz", {"format": "jsonl"}),
    ],
)
def test_parse_finds_what_read_does_in_real_logs(project, data, name, settings):
    data = (data / name).read_bytes()
    lines = (gzip.decompress(data) if name.endswith(".gz") else data).decode().splitlines()[:3_000]
    parsed = project.table("parse", texts(*lines), column="t", **settings).drop_columns("t")
    assert parsed.to_pylist() == project.read("\n".join(lines), "a.log", **settings)


def test_user_agent(project):
    rows = texts(
        CHROME, CHROME.replace(" ", "+"), "Googlebot/2.1 (+http://www.google.com/bot.html)", "curl/8.5.0", None
    )
    assert [row[1:] for row in tuples(project.component("user_agent", rows, column="t"))] == [
        *[("Chrome", "120.0.6099", "Windows", None, False)] * 2,
        ("Googlebot", "2.1", None, "Spider", True),
        ("curl", "8.5.0", None, None, True),
        (None,) * 5,
    ]


def test_geoip_adds_what_the_file_has(project):
    writer = MMDBWriter(ip_version=6, ipv4_compatible=True)
    writer.insert_network(IPSet(["192.0.2.0/24"]), {"country": {"iso_code": "NO"}, "city": {"names": {"en": "Oslo"}}})
    writer.insert_network(IPSet(["2001:db8::/32"]), {"autonomous_system_number": 64500})
    writer.to_db_file(str(project / "places.mmdb"))
    rows = texts("192.0.2.7", "[2001:db8::1]:443", "10.0.0.1", "localhost", None)
    found = project.table("geoip", rows, column="t", path="places.mmdb").drop_columns("t")
    assert found.column_names == ["country", "city", "asn"]
    assert tuples(found.to_pylist()) == [("NO", "Oslo", None), (None, None, 64500), *[(None,) * 3] * 3]
    project.put("places.mmdb", "not one")
    with pytest.raises(chainwf.WorkflowError, match="not a whole MaxMind DB file"):
        project.table("geoip", rows, column="t", path="places.mmdb")
