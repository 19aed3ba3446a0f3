"""HDFS, YARN, Kafka and Spark for tests, each as real processes on loopback. `make servers` fetches their jars."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from xml.sax.saxutils import escape

import hdfs_native
from confluent_kafka.admin import AdminClient, NewTopic
from servers import CONDA, Missing, folder, program
from sites import free_port

QUICK = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xshare:auto"]
SPARK_HOME = Path(find_spec("pyspark").origin).parent
_HADOOP = "org.apache.hadoop"


def jars(name):
    if not (CONDA / name / "ready").exists():
        raise Missing(f"the jars of {name} are not there: 'make servers' fetches them")
    return f"{CONDA / name}/*"


def kill_all_of(leader):
    """It leads a session of its own. YARN's containers start others, so they are found through their parents."""
    parents, doomed = {}, set()
    for pid in (int(entry.name) for entry in Path("/proc").iterdir() if entry.name.isdecimal()):
        with suppress(OSError):
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            parents[pid] = int(fields[1])
            doomed |= {pid} if int(fields[3]) == leader.pid else set()
    while more := {pid for pid, parent in parents.items() if parent in doomed} - doomed:
        doomed |= more
    for pid in doomed:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    leader.wait()


class Processes:
    """Each has a name, and a log of that name in `path`."""

    def __init__(self, path):
        self.path, self.running, self.environment = path, {}, dict(os.environ)

    def start(self, name, *command):
        with self.log(name).open("a") as out:
            self.running[name] = subprocess.Popen(
                list(map(str, command)),
                env=self.environment,
                cwd=self.path,
                stdout=out,
                stderr=out,
                start_new_session=True,
            )

    def run(self, *command):
        done = subprocess.run(command, cwd=self.path, capture_output=True, text=True)
        assert done.returncode == 0, (done.stdout + done.stderr)[-3000:]

    def log(self, name):
        return self.path / f"{name}.log"

    def kill(self, name):
        kill_all_of(self.running.pop(name))

    def wait_until(self, condition):
        deadline = time.monotonic() + 240
        while True:
            with suppress(Exception):
                if condition():
                    return
            for name, process in self.running.items():
                assert process.poll() is None and time.monotonic() < deadline, self.log(name).read_text()[-3000:]
            time.sleep(0.2)

    def announced(self, name, text, times=1):
        self.wait_until(lambda: self.log(name).read_text().count(text) >= times)

    @classmethod
    @contextmanager
    def started(cls, *arguments, **options):
        if not Path("/proc").is_dir():
            raise Missing("finding a server's processes needs /proc")
        with folder() as (path, _):
            processes = cls(path)
            try:
                processes.begin(*arguments, **options)
                yield processes
            finally:
                for name in reversed(list(processes.running)):
                    processes.kill(name)


class Hadoop(Processes):
    """A name node and its data nodes. `conf` is the folder that clients take as HADOOP_CONF_DIR."""

    def begin(self, data_nodes=1):
        self.url, self.conf = f"hdfs://127.0.0.1:{free_port()}", self.path / "conf"
        self._java = [
            program("java", os.environ["PATH"]),
            *QUICK,
            "-Xmx400m",
            "--add-opens=java.base/java.lang=ALL-UNNAMED",
        ]
        self._java += ["-cp", f"{self.conf}:{jars('hadoop')}"]
        self._configure(data_nodes)
        name_node = [*self._java, f"{_HADOOP}.hdfs.server.namenode.NameNode"]
        self.run(*name_node, "-format")
        self.start("name", *name_node)
        for number in range(data_nodes):
            own = f"-Ddfs.datanode.data.dir={self.path}/data{number}"
            self.start(f"data{number}", *self._java, f"{_HADOOP}.hdfs.server.datanode.DataNode", own)
        self.announced("name", "BLOCK* processReport", 2 * data_nodes)
        self.client = hdfs_native.Client(self.url)

    def start_yarn(self):
        self.start("resources", *self._java, f"{_HADOOP}.yarn.server.resourcemanager.ResourceManager")
        self.start("node", *self._java, f"{_HADOOP}.yarn.server.nodemanager.NodeManager")
        self.announced("node", "Registered with ResourceManager")

    def folder(self):
        return f"{self.url}/{os.urandom(6).hex()}"

    def _configure(self, data_nodes):
        hdfs = {
            f"dfs.{part}": "127.0.0.1:0"
            for part in ("datanode.address", "datanode.ipc.address", "datanode.http.address", "namenode.http-address")
        }
        hdfs |= {
            "dfs.replication": data_nodes,
            "dfs.namenode.safemode.extension": 0,
            "dfs.datanode.hostname": "127.0.0.1",
        }
        hdfs |= {"dfs.client.block.write.replace-datanode-on-failure.policy": "NEVER", "dfs.heartbeat.interval": 1}
        hdfs |= {"dfs.namenode.heartbeat.recheck-interval": 500}
        managed = ["", "scheduler.", "resource-tracker.", "admin.", "webapp."]
        addresses = [
            *(f"resourcemanager.{part}" for part in managed),
            "nodemanager.",
            "nodemanager.localizer.",
            "nodemanager.webapp.",
        ]
        yarn = {f"yarn.{part}address": f"127.0.0.1:{free_port()}" for part in addresses}
        yarn |= {
            "yarn.nodemanager.hostname": "127.0.0.1",
            "yarn.nodemanager.log-dirs": self.path / "containers",
            "yarn.nodemanager.resource.memory-mb": 6_144,
            "yarn.nodemanager.vmem-check-enabled": "false",
            "yarn.nodemanager.disk-health-checker.enable": "false",
            "yarn.scheduler.capacity.root.queues": "default",
            "yarn.scheduler.capacity.root.default.capacity": 100,
        }
        core = {"fs.defaultFS": self.url, "hadoop.tmp.dir": self.path / "tmp"}
        self.conf.mkdir()
        for name, settings in {"core": core, "hdfs": hdfs, "yarn": yarn}.items():
            properties = (
                f"<property><name>{n}</name><value>{escape(str(v))}</value></property>" for n, v in settings.items()
            )
            (self.conf / f"{name}-site.xml").write_text(f"<configuration>{''.join(properties)}</configuration>")
        (self.conf / "log4j.properties").write_text(
            "log4j.rootLogger=INFO,out\nlog4j.appender.out=org.apache.log4j.ConsoleAppender\n"
            "log4j.appender.out.layout=org.apache.log4j.SimpleLayout\n"
        )


class Kafka(Processes):
    """One broker in KRaft mode. At `signed_url` it asks for a password."""

    def begin(self):
        plain, signed, controller = (f"127.0.0.1:{free_port()}" for _ in range(3))
        self.url, self.settings = f"kafka://{plain}", {"bootstrap.servers": plain, "log_level": 0}
        self.signed_url = f"kafka://ann:s3cr3t@{signed}?security.protocol=SASL_PLAINTEXT"
        login = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_ann="s3cr3t";'
        settings = f"""process.roles=broker,controller
            node.id=1
            controller.quorum.voters=1@{controller}
            controller.listener.names=CONTROLLER
            listeners=PLAINTEXT://{plain},SASL_PLAINTEXT://{signed},CONTROLLER://{controller}
            listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT
            sasl.enabled.mechanisms=PLAIN
            listener.name.sasl_plaintext.plain.sasl.jaas.config={login}
            log.dirs={self.path}/data
            log.cleaner.backoff.ms=200
            log.cleaner.dedupe.buffer.size=2000000
            broker.session.timeout.ms=3000
            broker.heartbeat.interval.ms=500
            offsets.topic.num.partitions=1
            offsets.topic.replication.factor=1
            transaction.state.log.num.partitions=1
            transaction.state.log.replication.factor=1
            transaction.state.log.min.isr=1"""
        (self.path / "server.properties").write_text(settings)
        self._java = [program("java", os.environ["PATH"]), *QUICK, "-Xmx400m", "-cp", jars("kafka")]
        format = ["kafka.tools.StorageTool", "format", "-t", "Y2hhaW53Zi10ZXN0LWlkMQ", "-c", "server.properties"]
        self.run(*self._java, *format)
        self.start_broker()
        self.admin = AdminClient(self.settings)

    def start_broker(self):
        self.log("broker").unlink(missing_ok=True)
        self.start("broker", *self._java, "kafka.Kafka", "server.properties")
        self.announced("broker", "Kafka Server started")

    def topic(self, partitions=1, **config):
        name = f"topic-{os.urandom(4).hex()}"
        config = {key.replace("_", "."): str(value) for key, value in config.items()}
        self.admin.create_topics([NewTopic(name, partitions, 1, config=config)])[name].result()
        self.wait_until(lambda: len(self.admin.list_topics(name, 5).topics[name].partitions) == partitions)
        return name


class Spark(Processes):
    """A Connect server at `url`: on YARN if it is given a `hadoop`, and else with a master and workers of its own.

    With `blind_to`, its processes find those folders empty.
    """

    def begin(self, hadoop=None, workers=2, python=sys.executable, blind_to=(), **conf):
        self.environment |= {
            "SPARK_HOME": str(SPARK_HOME),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_SCALA_VERSION": "2.13",
        }
        self.environment |= {"PYSPARK_PYTHON": str(python), "SPARK_LOCAL_DIRS": str(self.path)}
        self.environment |= {
            "JAVA_TOOL_OPTIONS": " ".join(QUICK),
            "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
        }
        for name in ("PYTHONPATH", "CHAINWF_HOME"):
            self.environment.pop(name, None)
        self._spark = [*_blinding(blind_to), "bash", SPARK_HOME / "bin/spark-class"]
        port = free_port()
        conf = {
            "connect.grpc.binding.port": port,
            "connect.grpc.binding.address": "127.0.0.1",
            "driver.host": "127.0.0.1",
            "ui.enabled": "false",
            "executor.memory": "600m",
            "sql.shuffle.partitions": 2,
            "scheduler.minRegisteredResourcesRatio": 1,
            **(self._on_yarn(hadoop, workers) if hadoop else self._standalone(workers)),
            **conf,
        }
        settings = [part for name, value in conf.items() for part in ("--conf", f"spark.{name}={value}")]
        server = ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", *settings, "spark-internal"]
        self.start("connect", *self._spark, "org.apache.spark.deploy.SparkSubmit", *server)
        self.announced("connect", "Spark Connect server started")
        self.port, self.url = port, f"sc://127.0.0.1:{port}"

    def _standalone(self, workers):
        port, local = free_port(), ["--host", "127.0.0.1", "--webui-port", "0"]
        url = f"spark://127.0.0.1:{port}"
        self.start("master", *self._spark, "org.apache.spark.deploy.master.Master", *local, "--port", port)
        self.wait_until(lambda: socket.create_connection(("127.0.0.1", port)).close() or True)
        for name in (f"worker{number}" for number in range(workers)):
            size = ["-c", 2 // workers, "-m", "1g", "-d", self.path / name]
            self.start(name, *self._spark, "org.apache.spark.deploy.worker.Worker", *local, *size, url)
        return {"master": url, "cores.max": 2}

    def _on_yarn(self, hadoop, workers):
        self.environment["HADOOP_CONF_DIR"] = str(hadoop.conf)
        quick = " ".join(QUICK)
        return {
            "master": "yarn",
            "executor.instances": workers,
            "yarn.jars": f"local:{SPARK_HOME}/jars/*",
            "executorEnv.SPARK_LOCAL_IP": "127.0.0.1",
            "yarn.appMasterEnv.SPARK_LOCAL_IP": "127.0.0.1",
            "executor.extraJavaOptions": quick,
            "yarn.am.extraJavaOptions": quick,
        }


def _blinding(folders):
    if not folders:
        return []
    command = [program("unshare"), "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"]), "sh", "-c"]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        raise Missing("this user may not make a mount namespace")
    script = 'while [ "$1" != -- ]; do mount -t tmpfs none "$1" || exit; shift; done; shift; exec "$@"'
    return [*command, script, "sh", *folders, "--"]
