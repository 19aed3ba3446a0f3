"""Start Spark in this process, or reach a cluster through Spark Connect."""

import os
import shutil
import socket
import subprocess
import sys
import threading
import uuid
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from chainwf.core.errors import NodeError
from chainwf.core.folders import cache_home
from chainwf.core.start_up import prepare_foreign_code

_CONNECT_PORT = 15002
_PATIENCE_SECONDS = 5
# The translated SQL means the same as DuckDB's only under these, so a workflow cannot change them.
FIXED = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.analyzer.maxIterations": "2000",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "false",
    "spark.sql.groupByOrdinal": "false",
    "spark.sql.orderByOrdinal": "false",
    "spark.sql.variable.substitute": "false",
    "spark.sql.timeType.enabled": "true",
    "spark.sql.join.asofJoin.enabled": "true",
    "spark.sql.analyzer.allowSubqueryExpressionsInLambdasOrHigherOrderFunctions": "true",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.int96RebaseModeInRead": "CORRECTED",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
}
_STARTING = threading.Lock()


@dataclass(frozen=True)
class Resources:
    """Without `remote`, Spark is local, and `memory` is its heap."""

    remote: str | None = None
    memory: int | None = None
    conf: Mapping[str, str] = field(default_factory=dict)


def require_spark(resources: Resources) -> None:
    """Raises what can be told at once: something is not installed, or the cluster does not answer."""
    prepare_foreign_code()
    if not all(map(find_spec, ["pyspark", "pandas", *(["grpc"] if resources.remote else [])])):
        raise NodeError("Spark is not installed: in chainwf's folder, run  pip install '.[spark]'")
    if resources.remote:
        url = urlsplit(resources.remote)
        try:
            if url.scheme != "sc" or not url.hostname:
                raise ValueError
            address = (url.hostname, url.port or _CONNECT_PORT)
            socket.create_connection(address, _PATIENCE_SECONDS).close()
        except ValueError:
            raise NodeError("a Spark Connect address is written sc://HOST:PORT") from None
        except OSError as error:
            raise NodeError(
                f"cannot reach Spark Connect at {address[0]}:{address[1]}: {error.strerror or error}"
            ) from None
    elif home := os.environ.get("JAVA_HOME"):
        if not Path(home, "bin", "java").exists():
            raise NodeError(f"Spark needs Java 17 or later, and there is none in JAVA_HOME ({home})")
    elif not shutil.which("java"):
        raise NodeError("Spark needs Java 17 or later: install it, or set JAVA_HOME")


def connect(resources: Resources) -> Any:
    """A session of its own, so that its settings reach nobody else."""
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # Nothing here uses pandas.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    with _STARTING:
        from pyspark.logger import PySparkLogger

        for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):  # They print the SQL, keys and all.
            PySparkLogger.getLogger(name).disabled = True
        if resources.remote:
            # The usual builder would switch the whole process to Connect, and so break a local Spark in it.
            from pyspark.sql.connect.session import SparkSession

            _greet(resources.remote)
            spark = SparkSession.builder.remote(resources.remote).create()
        else:
            spark = _local(resources).newSession()
        for name, value in {**resources.conf, **FIXED}.items():
            if name in FIXED or spark.conf.isModifiable(name):
                spark.conf.set(name, value)
            elif resources.remote:
                raise NodeError(
                    f"spark_conf cannot set {name} on a running cluster", "set it where the Connect server starts"
                )
        return spark


def _greet(remote: str) -> None:
    """PySpark would try a connection that is refused again and again, for ten minutes."""
    import grpc
    from pyspark.sql.connect import proto
    from pyspark.sql.connect.client import DefaultChannelBuilder

    builder, version = DefaultChannelBuilder(remote), proto.AnalyzePlanRequest.SparkVersion()
    request = proto.AnalyzePlanRequest(session_id=str(uuid.uuid4()), spark_version=version)
    with builder.toChannel() as channel:
        try:
            proto.SparkConnectServiceStub(channel).AnalyzePlan(request, 12 * _PATIENCE_SECONDS, builder.metadata())
        except grpc.RpcError as error:
            place, said = f"Spark Connect at {builder.endpoint}", str(error.details())
            if error.code() in (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED):
                raise NodeError(f"{place} refuses the token", "end the address with  /;token=TOKEN") from None
            if "CERTIFICATE_VERIFY_FAILED" in said or "name verification" in said.lower():
                hint = "name a file with its authority in GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"
                raise NodeError(f"the certificate of {place} is not trusted", hint) from None
            hint = "if it uses TLS, and only then, end the address with  /;use_ssl=true"
            raise NodeError(f"{place} does not answer as one: {said[:200]}", hint) from None


def _local(resources: Resources) -> Any:
    """The process has one JVM, which stays for later runs and ends with the process."""
    from pyspark import SparkConf, SparkContext
    from pyspark.java_gateway import launch_gateway
    from pyspark.sql import SparkSession

    if SparkContext._active_spark_context is None:
        home = cache_home() / "spark"
        home.mkdir(parents=True, exist_ok=True)
        defaults = {
            "spark.master": "local[*]",
            "spark.app.name": "chainwf",
            "spark.driver.memory": f"{max((resources.memory or 2**31) // 2**20, 512)}m",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.shuffle.partitions": str(4 * (os.cpu_count() or 1)),
            "spark.sql.warehouse.dir": str(home / "warehouse"),
        }
        if resources.conf.get("spark.master", "local").startswith("local"):
            defaults |= {"spark.driver.bindAddress": "127.0.0.1", "spark.driver.host": "127.0.0.1"}
            os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        conf = SparkConf(loadDefaults=False).setAll(list({**defaults, **resources.conf}.items()))
        with (home / "spark.log").open("w") as log:
            try:
                gateway = launch_gateway(conf, {"stdout": log, "stderr": subprocess.STDOUT, "cwd": home})
                SparkContext(conf=conf, gateway=gateway)
            except Exception as error:
                cause = str(error).strip().splitlines()[0]
                raise NodeError(
                    f"Spark did not start (it needs Java 17 or later): {cause}", f"see {log.name}"
                ) from None
    return SparkSession(SparkContext._active_spark_context)
