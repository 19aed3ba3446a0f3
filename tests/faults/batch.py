"""Batch runs that append to, replace or upsert into one kind of sink."""

import itertools
import os
import time
from contextlib import closing, suppress
from functools import partial

from faults import lives
from faults.sinks import SINKS
from faults.victims import CONTEXT, PATIENCE_SECONDS, ForkedSite
from faults.workload import DROP, FULL_DISK, HANG, KILL, RESTART, TWO_WRITERS, Workload

ROWS = 60
FLOW = f"""
params: {{first: 0, tag: 0}}
nodes:
  rows:
    type: sql
    query: SELECT $first + n AS id, $tag AS tag, n % 3 AS part FROM range({ROWS}) t(n)
  out: {{input: rows, SETTINGS}}
"""
_RELAYED = ("postgresql", "mariadb", "mysql", "mongodb", "opensearch", "s3", "collector")


class Attempt:
    """One process's try at a run."""

    def __init__(self, site, run):
        self._gate, theirs = CONTEXT.Pipe()
        self.victim, self.moment = site.fork(lives.attempt, theirs, *run), None
        theirs.close()

    def reach(self, moment):
        """Let it go on until it waits at that moment. False if it ends first."""
        with suppress(EOFError, ConnectionError):
            while self.moment != moment:
                self.release()
                assert self._gate.poll(PATIENCE_SECONDS), f"the run hangs: {self.victim.said}"
                self.moment = self._gate.recv()
            return True
        return False

    def release(self):
        if self.moment in ("writing", "committing"):
            self.moment = None
            with suppress(ConnectionError):
                self._gate.send("go on")

    def succeeds(self):
        is_done = self.reach("done")
        self.victim.wait()
        return is_done


class Batch(Workload):
    """A run that a fault has ended is taken up again as by a worker. One that failed may be rerun as by its user."""

    def __init__(self, sink, *arguments, **options):
        self.name, self.sink = f"batch to {sink}", SINKS[sink]
        super().__init__(*arguments, **options)
        self.faults = (KILL, FULL_DISK, TWO_WRITERS)
        self.faults += (DROP,) if self.sink.server in _RELAYED else ()
        self.faults += (RESTART,) if self.servers.can_restart(self.sink.server) else ()
        self.faults += (HANG,) if self.sink.server == "webhook" else ()
        self._tags, self._modes = itertools.count(1), itertools.cycle(self.sink.modes)

    def start(self):
        self.site = self.enter_context(closing(ForkedSite(self.folder)))
        self.place, url = self._open_store()
        self.relay = self.new_relay(url) if self.sink.server in _RELAYED else None
        self.site.env["CHAINWF_CONNECTION_DB"] = self.relay.url if self.relay else url
        self._new_target()
        self._measure()

    def finish(self):
        self.require("Traceback" not in self.site.log.read_text(), f"a traceback is in {self.site.log}")

    def kill(self):
        attempt = Attempt(self.site, run := self._next_run())
        attempt.reach(self.chance.choice(("writing", "committing", "committing", "committing")))
        attempt.release()
        time.sleep(self.chance.uniform(0, self.seconds))
        was_killed = attempt.victim.kill()
        has_struck = not self._recover(attempt, run) and was_killed
        self.seconds *= 1.1 if has_struck else 0.7  # The machine's speed varies, and the moments follow it.
        return has_struck

    def full_disk(self):
        attempt = Attempt(self.site, run := self._next_run())
        is_local = self.sink.server in (None, "sqlite")
        attempt.reach("committing" if is_local and self.chance.random() < 0.5 else "writing")
        size = self.file_size(20_000 if self.sink.server == "sqlite" else 1_500)
        with self.site.full_disk(attempt.victim.pid, size) as was_full:
            attempt.reach("done")
        self._recover(attempt, run)
        return was_full()

    def drop(self, action=None):
        attempt = Attempt(self.site, run := self._next_run())
        attempt.reach("writing")
        self.relay.arm(self.chance.randrange(self.packets), action)
        attempt.reach("done")
        has_fired = self.relay.disarm()
        self.packets = self.packets + 1 if has_fired else max(self.packets * 3 // 4, 2)
        self._recover(attempt, run)
        return has_fired

    def restart(self):
        return self.drop(partial(self.servers.restart, self.sink.server))

    def hang(self):
        self.hang_next(self.place)
        self._recover(Attempt(self.site, run := self._next_run()), run)
        return self.place.hung.is_set()

    def two_writers(self):
        """Two runs, or one that two workers believe is theirs. Upserts have the same rows, so that their keys meet."""
        first = self._next_run()
        second = first if self.chance.random() < 0.25 else self._new_run(first[1] if self.mode == "upsert" else None)
        attempts = [Attempt(self.site, run) for run in (first, second)]
        have_met = [attempt.reach("committing") for attempt in attempts]
        for attempt in attempts:
            attempt.release()
        outcomes = [attempt.succeeds() for attempt in attempts]
        for run, has_succeeded in zip((first, second), outcomes, strict=True):
            if not has_succeeded:
                self.report.remarks[f"{self.name}: one of two writers failed, and was tried again"] += 1
                self._complete(run)
        self._settle([first] if first is second else [first, second])
        return all(have_met)

    def read(self):
        return [(int(row["id"]), int(row["tag"])) for row in self.sink.read(self.place, self.target)]

    def _open_store(self):
        """What its reader needs, and the URL of its connection."""
        match self.sink.server:
            case None:
                return self.folder, ""
            case "webhook":
                return (webhook := self.new_webhook()), webhook.url
            case "collector":
                self.site.serve("--slots", 0)
                token = self.site.admin.ok("POST", "/tokens", json={"user": "admin"})["token"]
                return self.site.home, self.site.url.replace("//", f"//:{token}@") + "?workspace=default"
            case "sqlite":
                url = f"sqlite:///{self.folder}/db.sqlite"
            case "opensearch":
                url = f"opensearch+{self.servers.new_url('opensearch')}"
            case name:
                url = self.servers.new_url(name)
        return url, url

    def _new_target(self):
        self.target, self.mode, self.rows = f"t{os.urandom(6).hex()}", next(self._modes), []
        settings = self.sink.settings.replace("NAME", self.target)
        if len(self.sink.modes) > 1:
            settings += f", mode: {self.mode}" + (", keys: [id]" if self.mode == "upsert" else "")
        (self.folder / "flow.yaml").write_text(FLOW.replace("SETTINGS", settings))

    def _next_run(self):
        if self.chance.random() < 0.4:
            self._new_target()
        return self._new_run()

    def _new_run(self, params=None):
        """An upsert's first half has the keys of the run before it."""
        tag = next(self._tags)
        params = params or {"tag": tag, "first": tag * (ROWS // 2 if self.mode == "upsert" else ROWS)}
        return self.folder / "flow.yaml", params, self.folder / "runs" / os.urandom(8).hex()

    def _after(self, runs):
        rows = self.rows
        for _, params, _ in runs:
            new = {params["first"] + n: params["tag"] for n in range(ROWS)}
            kept = [] if self.mode == "replace" else [row for row in rows if row[0] not in new]
            rows = [*kept, *new.items()]
        return rows

    def _recover(self, attempt, run):
        """True if the attempt had succeeded."""
        if not (has_succeeded := attempt.succeeds()):
            if self.mode in self.sink.atomic:
                self.compare(f"{self.mode}, before the retry", found := self.read(), self.rows, self._after([run]))
                if attempt.victim.poll() > 0 and sorted(found) != sorted(self.rows):
                    self.report.remarks[f"{self.name}: a run failed after its commit, by {self.latest}"] += 1
            is_rerun = attempt.victim.poll() > 0 and self.sink.server != "webhook" and self.chance.random() < 0.5
            self._complete((*self._new_run(run[1]), run[2]) if is_rerun else run)
        self._settle([run])
        return has_succeeded

    def _complete(self, run):
        attempt = Attempt(self.site, run)
        self.require(attempt.succeeds(), f"{self.mode} fails without a fault: {attempt.victim.said}")

    def _measure(self):
        """How long a commit takes, and how many packets a write has, so that faults can fall within them."""
        attempt = Attempt(self.site, run := self._new_run())
        assert attempt.reach("writing"), attempt.victim.said
        before = self.relay.packets if self.relay else 0
        attempt.reach("committing")
        started = time.monotonic()
        attempt.reach("done")
        self.seconds, self.packets = time.monotonic() - started, self.relay and self.relay.packets - before
        assert attempt.succeeds(), attempt.victim.said
        self._settle([run])

    def _settle(self, runs):
        found = self.read()
        self.compare(self.mode, found, *map(self._after, itertools.permutations(runs)))
        self.rows = found
