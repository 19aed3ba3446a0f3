"""The test servers, started when they are first needed, and in such a way that they can be restarted."""

import signal
from contextlib import ExitStack, contextmanager
from functools import partial
from unittest import mock

import clusters
import servers


class Servers(ExitStack):
    """`borrowed` has, by name, a function that gives a server which others share. That one is never restarted."""

    def __init__(self, borrowed=None):
        super().__init__()
        self.borrowed, self._given, self._processes = borrowed or {}, {}, {}

    def new_url(self, name):
        """Of an empty database or folder."""
        if name not in self._given:
            self._given[name] = self.borrowed[name]() if name in self.borrowed else self._start(name)
        given = self._given[name]
        return given() if callable(given) else getattr(given, "url", given)

    def can_restart(self, name):
        return name in ("postgresql", "mariadb", "mysql", "mongodb") and name not in self.borrowed

    def restart(self, name):
        # PostgreSQL's SIGQUIT is a crash too, but one that takes its other processes with it.
        self._processes[name].restart(signal.SIGQUIT if name == "postgresql" else signal.SIGKILL)

    def _start(self, name):
        if name == "broker":
            return self.enter_context(clusters.Kafka.started())
        running = servers.running

        @contextmanager
        def restartable(*arguments, **options):
            with _Process(partial(running, *arguments, **options)) as self._processes[name]:
                yield self._processes[name]

        with mock.patch.object(servers, "running", restartable):
            return self.enter_context(getattr(servers, name)())


class _Process(ExitStack):
    """Stands for whichever process is the server now."""

    def __init__(self, start):
        super().__init__()
        self._start = start
        self._current = self.enter_context(start())

    def __getattr__(self, name):
        return getattr(self._current, name)

    def restart(self, number):
        self._current.send_signal(number)
        self._current.wait()
        self.close()
        self._current = self.enter_context(self._start())
