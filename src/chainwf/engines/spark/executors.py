"""Work for executors that Spark's own code would not do as the embedded engine does: each runs that engine."""

import os
import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from chainwf.core.errors import NodeError
from chainwf.core.folders import process_folder
from chainwf.core.plan.engine import Local, Result
from chainwf.core.remote_path import AnyPath, RemotePath, copy
from chainwf.engines.duckdb import DuckDBEngine
from chainwf.engines.spark import environment

Task = Callable[[DuckDBEngine], Result]


class Executors:
    """Those of one of Spark's sessions. They can reach `scratch`, and unless that is remote, all our files."""

    def __init__(self, spark: Any, scratch: AnyPath) -> None:
        self.spark, self.scratch = spark, scratch
        self._is_equipped = not environment.has_other_machines(spark)
        self._uploads: dict[tuple[Path, int, int], RemotePath] = {}
        self._lock = threading.Lock()

    def run(self, tasks: Sequence[Task[Result]]) -> list[Result]:
        """Spark may run a task twice, so each must replace its files in one step."""
        from pyspark import cloudpickle

        if not tasks:
            return []
        work, numbers = partial(_work, cloudpickle.dumps(list(tasks))), self.spark.range(0, len(tasks), 1, len(tasks))
        results = [
            pickle.loads(row.result) for row in sorted(self.mapped(numbers, work, "id long, result binary").collect())
        ]
        for result in results:
            if isinstance(result, NodeError):
                raise result
        return results

    def mapped(self, frame: Any, function: Callable[[Iterator[Any]], Iterator[Any]], columns: str) -> Any:
        """The first use gives the executors chainwf's code."""
        with self._lock:
            if not self._is_equipped:
                if faults := environment.misfits(self.spark):
                    raise faults[0]
                environment.send_code(self.spark)
                self._is_equipped = True
        return frame.mapInArrow(function, columns)

    def can_reach(self, path: AnyPath) -> bool:
        return isinstance(path, RemotePath) or isinstance(self.scratch, Path)

    def reachable(self, file: AnyPath) -> AnyPath:
        """The file, or a copy of it that lasts as long as the run."""
        if isinstance(file, RemotePath) or isinstance(self.scratch, Path):
            return file
        status = file.stat()
        if (key := (file, status.st_size, status.st_mtime_ns)) not in self._uploads:
            copy(file, sent := self.scratch / f"input-{os.urandom(8).hex()}" / f"part{''.join(file.suffixes[-2:])}")
            self._uploads[key] = sent
        return self._uploads[key]


def in_session(task: Callable[[Local], Result], engine: DuckDBEngine) -> Result:
    with engine.session() as session:
        return task(session)


def _work(tasks: bytes, batches: Iterator[Any]) -> Iterator[Any]:
    import pyarrow as pa

    for number in (number for batch in batches for number in batch["id"].to_pylist()):
        try:
            with closing(DuckDBEngine(threads=1, spill=process_folder() / "spill")) as engine:
                result = pickle.loads(tasks)[number](engine)
        except NodeError as error:  # Trying again would not help.
            result = error
        yield pa.record_batch({"id": [number], "result": [pickle.dumps(result)]})
