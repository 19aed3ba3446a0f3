"""`log_format`, against the logs that nginx and Apache write."""

import datetime
import gzip
import socket

import httpx
import pytest
import servers
from harness import tuples
from sites import eventually, free_port

AGENT = 'Odd "agent" 1.0'
COMBINED = (
    '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent"'
)
NGINX = {
    "timed": f"""'{COMBINED}'\n    ' rt=$request_time $upstream_status $upstream_response_time $server_port'""",
    "tabs": r"""'$time_iso8601\t$remote_addr\t$request_method\t$request_uri\t$status\t$http_user_agent\t$request_time'""",
    "json": """escape=json '{"t":$msec,"ip":"$remote_addr","r":"$request","s":$status,"ua":"$http_user_agent"}'""",
}
APACHE = {
    "debian": r'"%v:%p %h %l %u %t \"%r\" %>s %O \"%{Referer}i\" \"%{User-Agent}i\" %D"',
    "own": r'"[%{%F %T}t.%{msec_frac}t %{%z}t] %a %m %U%q %>s 100%% \"%{User-Agent}i\" %{ms}T"',
}


def visited(project, port, logs, statements):
    """The row of one request, in each log."""
    httpx.get(f"http://127.0.0.1:{port}/no?a=1", headers={"user-agent": AGENT})
    rows = {}
    for name, statement in statements.items():
        log = eventually(lambda name=name: b"/no" in (data := (logs / f"{name}.log").read_bytes()) and data)
        row = rows[name] = project.read(log, "access.log", log_format=statement)[-1]
        assert [row[key] for key in ("client", "method", "path", "agent")] == ["127.0.0.1", "GET", "/no?a=1", AGENT]
        assert abs(row["time"] - datetime.datetime.now(datetime.UTC)).total_seconds() < 60
        assert 0 <= row.get("request_time", 0) < 5
    return rows


def test_nginx(project):
    port, statements = free_port(), {name: f"log_format {name} {text};" for name, text in NGINX.items()}
    upstream = f"upstream dead {{ server 127.0.0.1:{free_port()}; server 127.0.0.1:{free_port()}; }}"
    logs = "".join(f"access_log {name}.log {name};" for name in NGINX)
    server = f"listen 127.0.0.1:{port}; {logs} location / {{ proxy_pass http://dead; }}"
    with servers.nginx(server, port, upstream + "".join(statements.values())) as folder:
        rows = visited(project, port, folder, statements)
        assert "502, 502" in (folder / "timed.log").read_text()
    assert [rows["timed"][name] for name in ("status", "upstream_status", "server_port")] == [502, 502, port]
    assert isinstance(rows["timed"]["upstream_response_time"], float)


def test_apache(project):
    port, statements = free_port(), {name: f"LogFormat {text} {name}" for name, text in APACHE.items()}
    with servers.folder("nobody") as (folder, owner):
        modules = [f"LoadModule {m}_module /usr/lib/apache2/modules/mod_{m}.so" for m in ("mpm_event", "authz_core")]
        lines = [*modules, f"Listen 127.0.0.1:{port}", "ServerName web.test", "PidFile pid", "ErrorLog errors"]
        lines += [*statements.values(), *(f"CustomLog {name}.log {name}" for name in APACHE)]
        (folder / "conf").write_text("\n".join([*lines, ""]))
        command = [servers.program("apache2"), "-X", "-d", folder, "-f", "conf"]
        with servers.running(
            command, folder / "log", lambda: socket.create_connection(("127.0.0.1", port)).close(), **owner
        ):
            rows = visited(project, port, folder, statements)
    assert (rows["debian"]["server_name"], rows["debian"]["status"]) == ("web.test", 404) and rows["debian"]["bytes"]


def test_the_combined_format_spelt_out_reads_a_real_log_alike(project, data):
    log = gzip.decompress((data / "logs/apache_combined_2015.log.gz").read_bytes())
    log = b"\n".join(line for line in log.splitlines() if line.endswith(b'"'))
    assert project.read(log, "a.log", log_format=COMBINED) == project.read(log, "a.log", format="apache")


def test_lines_that_do_not_fit_are_bad(project):
    layout = {"log_format": "$http_x_forwarded_for $status $arg_id $host", "on_bad_rows": "reject"}
    rows = project.read("a, b 200 7 h\n- - - -\na 2x 7 h\na 200 7 h more\na 200\n", "a.log", **layout)
    assert tuples(rows) == [("a, b", 200, 7, "h"), (None,) * 4]
    reasons = [row["reason"] for row in project.component("read", path="a.log", port="rejects", **layout)]
    assert reasons == ["its field status has '2x', which is no BIGINT", *["the line does not fit 'log_format'"] * 2]


@pytest.mark.parametrize(("given", "cause"), [("combined", "from 1 to 200 fields"), ("%h %Z", "'%Z' is no field")])
def test_a_bad_format_is_named(project, given, cause):
    project.put("a.log", "x\n")
    assert cause in project.error(f"a: {{type: read, path: a.log, log_format: '{given}'}}").message
