"""TLS, quotas, the secret key, stopping, and `chainwf doctor`."""

import importlib.metadata
import signal
import socket
import ssl
from contextlib import closing

import httpx
import pytest
import servers
from cryptography.fernet import Fernet
from sites import Site, eventually, free_port, on_sqlite

MANY = "a: {type: sql, query: 'SELECT md5(n::text) FROM range(%d) t(n)'}\nout: {type: write, input: a, path: out.csv}"


@pytest.fixture
def own_site(tmp_path):
    with closing(Site(tmp_path / "home", "")) as site:
        yield site


@pytest.mark.slow
def test_tls_for_the_api_and_for_syslog_and_a_clean_stop(own_site, tmp_path):
    site, (certificate, key), port = own_site, servers.certificate(tmp_path), free_port()
    assert "no pair in PEM" in site.cli("serve", "--tls-cert", key, "--tls-key", key).stderr
    site.url = site.url.replace("http", "https")
    server = site.serve("--tls-cert", certificate, "--tls-key", key, "--syslog-tls", port)
    trusting = ssl.create_default_context(cafile=certificate)
    assert httpx.get(f"{site.url}/health", verify=trusting).is_success
    with trusting.wrap_socket(socket.create_connection(("127.0.0.1", port)), server_hostname="localhost") as sender:
        sender.sendall(b"20 <13>1 - h a - - - hi")
        eventually(lambda: site.admin.look("/logs", workspace="default"))
    site.admin.save(MANY % 10**11)
    id = site.admin.wait(site.admin.submit(), "running")["id"]
    server.send_signal(signal.SIGTERM)
    assert server.wait(30) == 0 and "Traceback" not in site.log.read_text()
    assert "interrupted" in site.cli("runs", "show", id).stdout
    assert "hi" in site.cli("sql", "SELECT message FROM logs.syslog").stdout


@on_sqlite
def test_a_full_workspace_refuses_writes_and_loses_nothing(site, user):
    def limit(size):
        site.admin.ok("PUT", "/disk/quota", json={"size": size}, params={"workspace": user.name})

    user.refused(403, "PUT", "/disk/quota", json={"size": "1TB"})
    limit("3MB")
    user.upload("a.bin", b"x" * 2_000_000)
    user.upload("a.bin", b"y" * 2_000_000)
    for content in (b"x" * 2_000_000, iter([b"x" * 2_000_000])):
        assert "over its quota of 3 MB" in user.refused(507, "PUT", "/files/b.bin", content=content)
    assert user.run(MANY % 1)["state"] == "succeeded"
    before = (user.files / "out.csv").read_text()
    for rows in (100_000, 10**11):
        run = user.run(MANY % rows)
        assert run["state"] == "failed" and "over its quota" in run["problems"][0]["message"]
        user.ok("POST", "/disk/free")
        assert user.look("/disk")["files"] == 2_000_000 + len(before) and (user.files / "out.csv").read_text() == before
    limit("1MB")
    user.refused(507, "POST", "/logs/app", json={"n": 1})
    assert user.post("/otlp/v1/logs", json={}).status_code == 503
    user.ok("DELETE", "/files/a.bin")
    assert user.ok("POST", "/logs/app", json={"n": 1})["accepted"] == 1


@pytest.mark.slow
def test_the_key_is_rotated_and_the_doctor_tries_each_connection(own_site, tmp_path):
    site, file = own_site, own_site.home / "secret.key"
    site.cli("connection", "add", "here", f"file://{tmp_path}")
    old = file.read_text()
    assert site.cli("rotate-key").returncode == 0 and old not in file.read_text()
    site.env["CHAINWF_SECRET_KEY"] = f"{(new := Fernet.generate_key().decode())},{file.read_text()}"
    assert site.cli("rotate-key").returncode == 0
    site.env["CHAINWF_SECRET_KEY"] = new
    site.cli("connection", "add", "gone", f"file://{tmp_path}/gone")
    done = site.cli("doctor")
    states = {line[9:].partition(":")[0]: line.split()[0] for line in done.stdout.splitlines()}
    assert (states["connection default/here"], states["connection default/gone"], done.returncode) == ("ok", "error", 1)
    assert states["database"] == states["clock"] == "ok" and {"disk", "Spark"} < states.keys()


@pytest.mark.slow
def test_the_doctor_starts_spark_and_so_finds_a_java_that_cannot_run_it(own_site, spark, tmp_path):
    assert f"ok       Spark: version {importlib.metadata.version('pyspark')} starts" in own_site.cli("doctor").stdout
    (java := tmp_path / "bin" / "java").parent.mkdir()
    java.write_text("#!/bin/sh\nexit 1\n")
    java.chmod(0o755)
    own_site.env["JAVA_HOME"] = str(tmp_path)
    done = own_site.cli("doctor")
    assert "warning  Spark: Spark did not start (it needs Java 17" in done.stdout and done.returncode == 0


@pytest.mark.slow
def test_passwords_can_be_turned_off(own_site):
    own_site.env |= {"CHAINWF_PASSWORDS": "off"}
    assert "no single sign-on" in own_site.cli("serve").stderr
    own_site.env |= {"CHAINWF_OIDC_ISSUER": f"http://127.0.0.1:{free_port()}", "CHAINWF_OIDC_CLIENT_ID": "x"}
    own_site.serve()
    assert "turned off" in own_site.admin.refused(403, "POST", "/sign-in", json={"name": "admin", "password": "x"})
    assert "cannot be used" in own_site.admin.get("/sign-in/oidc").text
