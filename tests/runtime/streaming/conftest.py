import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from harness import unordered

import chainwf
from chainwf.core.plan.relations import Statement
from chainwf.planner import row_order
from chainwf.runtime.config import RunConfig
from chainwf.runtime.events import Streamed, Warned
from chainwf.runtime.streaming.stores import checkpoint_of
from chainwf.runtime.streaming.stream import Stream, StreamOptions
from chainwf.service import local


class Live:
    """Runs a project's workflow until it is idle, again and again. `rows` add up over the runs."""

    def __init__(self, project):
        self.project, self.rows, self.problems = project, {}, []
        self.checkpoint = project / "checkpoint"

    @property
    def warnings(self):
        return [problem.message for problem in self.problems]

    def append(self, records, name="in.jsonl"):
        text = records if isinstance(records, str) else "".join(json.dumps(record) + "\n" for record in records)
        (self.project / name).parent.mkdir(exist_ok=True)
        with (self.project / name).open("a") as file:
            file.write(text)

    def run(self, *show, final=False, params=None, **options):
        return self._stream(show or ("out",), params, StreamOptions(self._store(), True, final, **options))

    @contextmanager
    def running(self, *show):
        """In a thread, until the block ends. Gives a future, which holds the stream's error."""
        how = StreamOptions(self._store())
        with ThreadPoolExecutor(1) as pool:
            try:
                yield pool.submit(self._stream, show or ("out",), None, how)
            finally:
                how.stop.set()

    def _config(self, params=None, show=()):
        project = self.project
        where = {"engine": project.engine, "staging": project.staging, "host": local.host()}
        return RunConfig(chainwf.load(project.file), params or {}, show=show, **where)

    def _store(self):
        return checkpoint_of(self._config(), self.checkpoint, "flow")

    def _stream(self, show, params, how):
        def watch(op, rows, is_whole):
            statement = Statement(row_order.in_order("rows", op.order), {"rows": rows}, op.node.timezone)
            before = [] if is_whole else self.rows[str(op.ref)]
            self.rows[str(op.ref)] = before + stream.embedded.fetch(statement).to_pylist()

        def tell(event):
            self.problems += [event.problem] if isinstance(event, Warned) else []
            self.totals = event if isinstance(event, Streamed) else getattr(self, "totals", None)

        self.rows = {name: [] for name in show} | self.rows
        with Stream(self._config(params, show), how, tell, watch) as stream:
            stream.execute()
        return self.rows[show[0]]

    def column(self, name, **options):
        return [row[name] for row in self.run(**options)]

    def agrees_with_batch(self, *names):
        expected = chainwf.run(self.project.file, show=names)
        for name in names:
            assert _rounded(self.rows[name]) == _rounded(expected[name].to_pylist()), name


def _rounded(rows):
    return unordered({k: round(v, 6) + 0 if isinstance(v, float) else v for k, v in row.items()} for row in rows)


@pytest.fixture
def live(project):
    return Live(project)


class Crash(BaseException):
    pass


@pytest.fixture
def crash():
    """Ends a run in a method, before or `after` its work, with nothing more committed."""

    @contextmanager
    def crashing(owner, name, after=False):
        usual = getattr(owner, name)

        def fatal(*arguments, **options):
            if after:
                usual(*arguments, **options)
            raise Crash

        with pytest.MonkeyPatch.context() as patch, pytest.raises(Crash):
            patch.setattr(owner, name, fatal)
            yield

    return crashing


@pytest.fixture
def connect(request, monkeypatch, tmp_path):
    """Defines the connection `db`, to an empty store of a kind."""

    def connect(kind):
        url = f"sqlite:///{tmp_path}/db.db" if kind == "sqlite" else request.getfixturevalue(kind)()
        monkeypatch.setenv("CHAINWF_CONNECTION_DB", url)

    return connect
