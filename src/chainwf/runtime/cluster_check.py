"""Ask a cluster's executors whether they have what a plan needs."""

from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from chainwf.components.io.read import Read
from chainwf.components.io.write import Write
from chainwf.components.tables.python import Python
from chainwf.connectors.formats import data_file, registry
from chainwf.core.errors import NodeError, Problem, WorkflowError
from chainwf.core.folders import process_folder
from chainwf.core.plan.steps import Procedure
from chainwf.core.workflow.document import contents
from chainwf.engines.duckdb import DuckDBEngine
from chainwf.engines.spark.engine import SparkEngine
from chainwf.planner.ops import Op, Plan
from chainwf.runtime.config import RunConfig
from chainwf.runtime.run import open_engine

_OF_SCHEMES = {
    **dict.fromkeys(("postgresql", "postgres"), "psycopg"),
    **dict.fromkeys(("mysql", "mariadb"), "pymysql"),
    **dict.fromkeys(("opensearch", "elasticsearch"), "httpx"),
    "mongodb": "pymongo",
    "kafka": "confluent-kafka",
    "hdfs": "hdfs-native",
}
_OF_FORMATS = {"xlsx": "python-calamine", "dns_pcap": "dpkt", "netflow": "dpkt", "delta": "deltalake"}


def cluster_problems(config: RunConfig, plan: Plan) -> list[Problem]:
    """None unless the run would use a Spark Connect server."""
    if not (config.capabilities.is_distributed and (config.remote or config.defaults.connection)):
        return []
    try:
        area, ops = config.staging_area, list(plan.ops.values())
        libraries = {library for op in ops for library in _libraries(op, config) if library}
        if area and area.url:
            libraries |= {"fsspec", _OF_SCHEMES.get(area.url.scheme, "fsspec")}
        nodes = {op.node.name: op.node for op in ops}.values()
        modules = {m for n in nodes if isinstance(n.component, Python) for m in n.component.imports(n.contents.folder)}
        with (
            closing(DuckDBEngine()) as embedded,
            closing(open_engine(config, plan, embedded, process_folder())) as spark,
        ):
            assert isinstance(spark, SparkEngine)
            faults = spark.misfits(sorted(libraries), sorted(modules))
    except WorkflowError as error:
        faults = [NodeError(problem.message, problem.hint) for problem in error.problems]
    except NodeError as error:
        faults = [error]
    return [fault.problem(file=contents(config.workflow).file) for fault in faults]


def _libraries(op: Op, config: RunConfig) -> Iterator[str | None]:
    component = op.node.component
    if isinstance(op.step, Procedure):
        yield from ("scipy", "scikit-learn")
    if isinstance(component, Read):
        yield _OF_FORMATS.get(
            component.format or registry.BY_EXTENSION.get(data_file.extension_of(Path(component.path or "")), "")
        )
    if isinstance(component, Read | Write) and config.staging_area:
        with suppress(NodeError):
            url = config.host.connection(component.connection) if component.connection else str(component.path)
            yield _OF_SCHEMES.get(url.partition("://")[0].partition("+")[0].lower())
        yield "deltalake" if component.format == "delta" else None
