"""Servers for tests and benchmarks, on loopback. Those from conda-forge are in .venv/servers: see `make servers`."""

import json
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psycopg
import pymongo
import pymysql
from pyarrow import fs
from sites import free_port

CONDA = Path(__file__).parents[1] / ".venv/servers"
CONDA_MYSQL = CONDA / "mysql/bin"


class Missing(Exception):
    pass


def program(name, only_in=None):
    """MySQL's programs are sought `only_in` their own folder, since MariaDB has some of the same names."""
    debian = os.pathsep.join(map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)))
    if not (found := shutil.which(name, path=only_in or f"{CONDA}/bin:{os.environ['PATH']}:/usr/sbin:{debian}")):
        raise Missing(f"{name} is not installed: .ci/run shows how to get it")
    return found


@contextmanager
def folder(owner=None):
    """With the options that run a program as its owner, for those that refuse to be root."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as path:
        if owner and os.geteuid() == 0:
            shutil.chown(path, owner)
            yield Path(path), {"user": owner, "group": pwd.getpwnam(owner).pw_gid, "cwd": path}
        else:
            yield Path(path), {}


@contextmanager
def running(command, log, ready, **options):
    with (
        log.open("w") as out,
        subprocess.Popen(list(map(str, command)), stdout=out, stderr=out, start_new_session=True, **options) as process,
    ):
        try:
            deadline = time.monotonic() + 150
            while True:
                with suppress(Exception):
                    ready()
                    break
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
                time.sleep(0.2)
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def postgresql():
    """Gives a function that makes an empty database, and gives its URL."""
    initdb, port = program("initdb"), free_port()
    with folder("postgres") as (path, owner):
        subprocess.run(
            [initdb, "-A", "trust", "-U", "test", "-E", "UTF8", "-N", path / "d"],
            check=True,
            capture_output=True,
            **owner,
        )
        command, url = (
            [program("postgres"), "-D", path / "d", "-h", "127.0.0.1", "-p", port, "-k", path, "-F"],
            f"postgresql://test@127.0.0.1:{port}",
        )

        def create():
            with psycopg.connect(f"{url}/postgres", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {(name := f'test{os.urandom(6).hex()}')}")
            return f"{url}/{name}"

        with running(command, path / "log", create, **owner) as process:
            yield create
            process.send_signal(signal.SIGQUIT)
            process.wait()


def mariadb():
    return _mysql_or_mariadb(
        [program("mariadb-install-db"), "--skip-test-db", "--auth-root-authentication-method=normal"],
        [program("mariadbd")],
    )


def mysql():
    small = ["--innodb-redo-log-capacity=8M", "--innodb-doublewrite=off", "--performance-schema=off", "--skip-log-bin"]
    mysqld = program("mysqld", CONDA_MYSQL)
    return _mysql_or_mariadb([mysqld, "--initialize-insecure", *small], [mysqld, "--mysqlx=off", *small])


@contextmanager
def _mysql_or_mariadb(install, serve):
    port = free_port()
    with folder() as (path, _):
        usual = ["--no-defaults", f"--user={pwd.getpwuid(os.geteuid()).pw_name}", f"--datadir={path}/d"]
        usual.append(f"--tmpdir={path}")  # One that starts deletes the temporary tables that it finds there.
        subprocess.run([install[0], *usual, *install[1:]], check=True, capture_output=True)

        def create():
            with pymysql.connect(host="127.0.0.1", port=port, user="root") as connection:
                connection.cursor().execute(f"CREATE DATABASE {(name := f'test{os.urandom(6).hex()}')}")
            return f"mysql://root@127.0.0.1:{port}/{name}"

        with running(
            [serve[0], *usual, *serve[1:], "--bind-address=127.0.0.1", f"--port={port}", f"--socket={path}/s"],
            path / "log",
            create,
        ):
            yield create


@contextmanager
def mongod(*options):
    port = free_port()
    with (
        folder() as (path, _),
        pymongo.MongoClient("127.0.0.1", port, directConnection=True, serverSelectionTimeoutMS=300) as client,
    ):
        command = [
            program("mongod"),
            "--dbpath",
            path,
            "--bind_ip",
            "127.0.0.1",
            "--port",
            port,
            "--nounixsocket",
            *options,
        ]
        with running(command, path / "log", lambda: client.admin.command("ping")) as process:
            yield process, f"127.0.0.1:{port}"


@contextmanager
def mongodb():
    with mongod() as (_, address):
        yield lambda: f"mongodb://{address}/test{os.urandom(6).hex()}"


@contextmanager
def replica_set():
    """Gives its URL, and its processes by address."""
    with ExitStack() as stack:
        members = {
            address: process for process, address in (stack.enter_context(mongod("--replSet", "rs")) for _ in range(3))
        }
        settings = {"electionTimeoutMillis": 2_000, "heartbeatIntervalMillis": 500}
        with pymongo.MongoClient(next(iter(members)), directConnection=True) as client:
            listed = [{"_id": number, "host": address} for number, address in enumerate(members)]
            client.admin.command("replSetInitiate", {"_id": "rs", "members": listed, "settings": settings})
        yield f"mongodb://{','.join(members)}/test?replicaSet=rs", members


@contextmanager
def s3():
    """SeaweedFS. Gives a function that makes a folder in a bucket."""
    ports = {
        name: free_port()
        for part in ("master", "volume", "filer", "s3")
        for name in (f"{part}.port", f"{part}.port.grpc")
    }
    endpoint = f"127.0.0.1:{ports['s3.port']}"
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

    def ready():
        system = fs.S3FileSystem(
            access_key="key",
            secret_key="s3cr3t",
            region="us-east-1",
            endpoint_override=f"http://{endpoint}",
            allow_bucket_creation=True,
        )
        system.create_dir("lake")
        with system.open_output_stream("lake/ready") as stream:
            stream.write(b"x" * 10_000)

    with folder() as (path, _):
        identity = {
            "name": "test",
            "credentials": [{"accessKey": "key", "secretKey": "s3cr3t"}],
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (path / "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = f"-dir={path} -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=64 -volume.max=100"
        options += f" -s3 -s3.port.iceberg=0 -s3.config={path}/s3.json"
        with running(
            [program("weed"), "server", *options.split(), *(f"-{n}={p}" for n, p in ports.items())],
            path / "log",
            ready,
            cwd=path,
        ):
            yield lambda: f"s3://key:s3cr3t@lake/{os.urandom(6).hex()}?endpoint_override=http://{endpoint}"


@contextmanager
def opensearch():
    home, port = Path(program("opensearch")).resolve().parents[1], free_port()
    home = next((path for path in (home / "libexec/opensearch", home) if (path / "config").is_dir()), home)
    with folder("nobody") as (path, owner):
        (home / "plugins").mkdir(exist_ok=True)
        (path / "opensearch.yml").write_text("cluster.routing.allocation.disk.threshold_enabled: false\n")
        (path / "jvm.options").write_text(
            "".join(
                line
                for line in (home / "config/jvm.options").open()
                if "logs/" not in line and not line.startswith("-Xm")
            )
        )
        shutil.copy(home / "config/log4j2.properties", path)
        java = next(CONDA.glob("lib/jvm/bin/java"), Path(program("java")).resolve()).parents[1]
        settings = {
            "OPENSEARCH_PATH_CONF": path,
            "OPENSEARCH_JAVA_HOME": java,
            "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1",
        }
        options = f"discovery.type=single-node network.host=127.0.0.1 http.port={port} transport.port={free_port()} path.data={path}/d path.logs={path}/l"
        environment = os.environ | {name: str(value) for name, value in settings.items()}

        def ready():
            httpx.get(f"http://127.0.0.1:{port}/_cluster/health?wait_for_status=yellow").raise_for_status()

        with running(
            [home / "bin/opensearch", *(f"-E{one}" for one in options.split())],
            path / "log",
            ready,
            env=environment,
            **owner,
        ):
            yield f"http://127.0.0.1:{port}"


def certificate(folder):
    """The files of one for localhost, which is its own authority, and of its key."""
    files = folder / "certificate.pem", folder / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1"
    subprocess.run(
        [program("openssl"), *request.split(), "-out", files[0], "-keyout", files[1]], check=True, capture_output=True
    )
    return files


@contextmanager
def nginx(server, port, http=""):
    """With these directives for its one server, which listens on the port. Gives its folder."""
    with folder() as (path, _):
        temporary = "".join(
            f"{kind}_temp_path {path}/{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (path / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {path}/pid; error_log stderr; events {{}}\n"
            f"http {{ access_log off; {temporary} {http} server {{ {server} }} }}"
        )
        command = [program("nginx"), "-e", "stderr", "-p", path, "-c", path / "nginx.conf"]
        with running(command, path / "log", lambda: socket.create_connection(("127.0.0.1", port)).close()):
            yield path
