"""What batch runs and streams have in common: a scratch folder, engines, a chainer and a listener."""

import os
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

from chainwf.core.errors import NodeError, Problem, invalid
from chainwf.core.folders import run_folder
from chainwf.core.plan.engine import Engine
from chainwf.core.remote_path import AnyPath
from chainwf.engines.duckdb import DuckDBEngine
from chainwf.planner.ops import Op, Plan
from chainwf.planner.passes.chainer import Chainer
from chainwf.planner.results import drawings_in, shown_results
from chainwf.runtime.config import RunConfig
from chainwf.runtime.events import Listener, Warned
from chainwf.version import VERSION


class BaseRun(ExitStack):
    """Entering it checks the workflow. Its results can be read until it is left."""

    def __init__(self, config: RunConfig, listener: Listener) -> None:
        super().__init__()
        self.config, self.emit = config, listener
        self._warned: set[Problem] = set()

    def __enter__(self) -> Self:
        with ExitStack() as undoing:
            undoing.push(self)
            self.folder = self.enter_context(run_folder())
            self.embedded = DuckDBEngine(memory=self.config.memory_limit, spill=self.folder / "spill")
            self.callback(self.embedded.close)
            self._prepare()
            undoing.pop_all()
        return self

    @property
    def salt(self) -> str:
        """No result is kept from one version of the code to the next."""
        return f"{VERSION} {self.engine.version}"

    def new_file(self) -> Path:
        return self.folder / f"{os.urandom(8).hex()}.parquet"

    def new_stage_file(self) -> AnyPath:
        """An incremental run keeps each stage's rows on this machine."""
        return self.new_file() if self.config.is_incremental else self.scratch / self.new_file().name

    def warn(self, op: Op, message: str) -> None:
        self.emit(Warned(op.node.problem(NodeError(message), "warning")))

    def warn_once(self, problems: Iterable[Problem]) -> None:
        for problem in problems:
            if problem.severity == "warning" and problem not in self._warned:
                self._warned.add(problem)
                self.emit(Warned(problem))

    def _prepare(self) -> None:
        """Make the first plan, and `_open` it."""
        raise NotImplementedError

    def _open(self, plan: Plan) -> None:
        config = self.config
        self.is_distributed = config.capabilities.is_distributed
        self.scratch = self._staged_folder() or self.folder
        self.is_staged = self.scratch is not self.folder
        self.engine = self.enter_context(closing(open_engine(config, plan, self.embedded, self.scratch)))
        self.shown, self.drawings = shown_results(plan, config), drawings_in(plan)
        self.chainer = Chainer(self.embedded, config.max_chain, config.chain, config.is_durable)

    def _staged_folder(self) -> AnyPath | None:
        if not (self.is_distributed and (area := self.config.staging_area)):
            return None
        from chainwf.runtime.state.staged_folders import staged_folder

        try:
            with area.reporting():
                return self.enter_context(staged_folder(area.remote))
        except NodeError as error:
            raise invalid(f"cannot use the staging area {error.message}", error.hint) from None


def open_engine(config: RunConfig, plan: Plan, embedded: DuckDBEngine, scratch: AnyPath) -> Engine:
    if config.capabilities is embedded.capabilities:
        return embedded
    from chainwf.engines.spark.connection import Resources
    from chainwf.engines.spark.engine import SparkEngine

    defaults, remote = config.defaults, config.remote
    conf = dict(defaults.spark_conf)
    if not (remote or defaults.connection) and any(op.reads_hive for op in plan.ops.values()):
        metastore = "jdbc:derby:memory:metastore;create=true"
        conf.setdefault("spark.sql.catalogImplementation", "hive")
        conf.setdefault("spark.hadoop.javax.jdo.option.ConnectionURL", metastore)
    try:
        remote = remote or (defaults.connection and config.host.connection(defaults.connection))
        return SparkEngine(Resources(remote, config.memory_limit, conf), embedded, scratch)
    except NodeError as error:
        raise invalid(error.message, error.hint) from None
