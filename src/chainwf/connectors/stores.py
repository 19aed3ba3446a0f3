"""Find the source or the sink for a connection's table, by the scheme of its URL."""

from __future__ import annotations

import importlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from chainwf.connectors.files.sinks import Mode
from chainwf.core import confinement
from chainwf.core.errors import NodeError, required
from chainwf.core.plan.relations import EmbeddedEngine
from chainwf.core.plan.sink import Sink

if TYPE_CHECKING:
    from chainwf.connectors.databases.database import Database
    from chainwf.connectors.databases.extracts import Extract

_RELATIONAL = {
    **dict.fromkeys(("postgresql", "postgres"), ("postgresql", "PostgreSQL", "psycopg")),
    **dict.fromkeys(("mysql", "mariadb"), ("mysql", "MySQL", "pymysql")),
    "sqlite": ("sqlite", "SQLite", "sqlite3"),
}
_INDEXES = ("opensearch", "elasticsearch", "http", "https")


@dataclass(frozen=True)
class ExternalStore:
    name: str
    url: str = field(repr=False)

    @property
    def kind(self) -> str:
        return self.url.strip().partition("://")[0].partition("+")[0].lower()[:20]

    def extract(self, table: str | None, query: str | None, embedded: EmbeddedEngine, timezone: str) -> Extract:
        if self.kind == "mongodb":
            required("pymongo", "mongodb")
            from chainwf.connectors.databases.mongodb import Collection, Mongo

            if not table:
                raise NodeError("for MongoDB, 'table' names the collection that the query reads", setting="query")
            return Collection(Mongo(self.name, self.url), table, query, embedded)
        from chainwf.connectors.databases.relational import Selection

        if table and query:
            raise NodeError("give 'table' or 'query', not both", setting="query")
        return Selection(self.database("read"), table, query, embedded, timezone)

    def sink(
        self, table: str, mode: Mode, keys: tuple[str, ...], embedded: EmbeddedEngine, grows: bool = False
    ) -> Sink:
        """One that `grows` takes the rows of a log, which may bring new columns and repeated keys."""
        if self.kind == "kafka":
            from chainwf.connectors.kafka.clients import Topic
            from chainwf.connectors.kafka.sink import TopicSink

            return TopicSink(Topic(self.name, self.url, table), keys, embedded)
        if keys and mode == "replace" and self.kind not in _RELATIONAL:
            raise NodeError("only a SQL or Delta table is replaced by its keys", "leave 'keys' out", setting="keys")
        if self.kind in _INDEXES:
            from chainwf.connectors.databases.opensearch import IndexSink

            return IndexSink(table, mode, keys, embedded, self.name, self.url, endless=grows)
        if self.kind == "mongodb":
            required("pymongo", "mongodb")
            from chainwf.connectors.databases.mongodb import Mongo
            from chainwf.connectors.databases.mongodb_sink import MongoSink

            return MongoSink(table, mode, keys, embedded, Mongo(self.name, self.url), endless=grows)
        from chainwf.connectors.databases.relational_sink import RelationalSink

        return RelationalSink(table, mode, keys, embedded, self.database("write"), endless=grows, grows=grows)

    def database(self, verb: str) -> Database:
        if self.kind not in _RELATIONAL:
            hint = "use a 'topic' for Kafka, and a 'path' for S3, HDFS and HTTP; an index can only be written"
            raise NodeError(f"the connection '{self.name}' has no tables to {verb}", hint, setting="connection")
        module, name, driver = _RELATIONAL[self.kind]
        required(driver, module)
        if module == "sqlite":
            confinement.require_home()
        database: Database = getattr(importlib.import_module(f"chainwf.connectors.databases.{module}"), name)(
            self.name, self.url
        )
        return database
