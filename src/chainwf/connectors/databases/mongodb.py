"""Read a MongoDB collection. Its columns come from a sample, and widen if a later document needs that."""

import datetime
import decimal
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from typing import Any

import pyarrow as pa
from bson import Decimal128, ObjectId, json_util
from bson.errors import BSONError
from pymongo import MongoClient, WriteConcern
from pymongo.database import Database
from pymongo.errors import OperationFailure, PyMongoError

from chainwf.connectors.databases.documents import (
    Shape,
    conformed,
    holds_json,
    is_hexadecimal,
    native_of,
    type_of,
    widened,
)
from chainwf.connectors.databases.extracts import (
    AT_HIGH,
    AT_LOW,
    BATCH_ROWS,
    Extract,
    UnreadableRows,
    Wanted,
    arrow_schema,
)
from chainwf.connectors.databases.mongodb_cursors import DocumentSpans, between
from chainwf.connectors.databases.mongodb_definitions import CollectionDefinition
from chainwf.connectors.files.paths import NothingThere
from chainwf.connectors.urls import Url, parse_url
from chainwf.core.errors import NodeError, excerpt, suggest
from chainwf.core.plan.relations import EmbeddedEngine, Statement, Widened
from chainwf.core.plan.schema import Column, Schema
from chainwf.core.plan.source import Comparison
from chainwf.core.plan.table import require_distinct

RANGE_DOCUMENTS = 500_000
_SAMPLE = 1_000
_MAX_SETTLED = 1_000_000
_OPERATORS = {"<": "$lt", "<=": "$lte", ">": "$gt", ">=": "$gte"}
_KINDS = {
    bool: ["bool"],
    int: ["int", "long"],
    float: ["double", "int", "long"],
    decimal.Decimal: ["decimal", "int", "long"],
    str: ["string", "objectId"],
    datetime.datetime: ["date"],
}
"""The types in MongoDB that a column of such constants holds."""
_AUTHENTICATION_FAILED = 18


@dataclass(frozen=True)
class Mongo:
    name: str
    url: str = field(repr=False)

    @contextmanager
    def connected(self, seconds: int = 10) -> Iterator[Database[Any]]:
        """The URL names the database."""
        url = parse_url(self.url, self.name)
        try:
            with _client(url, seconds) as client:
                yield _default_database(client)
        except (PyMongoError, BSONError, ValueError, OverflowError, OSError) as error:
            cause = url.redacted(str(error).partition(", Timeout")[0].partition(", full error")[0])
            is_refused = isinstance(error, OperationFailure) and error.code == _AUTHENTICATION_FAILED
            hint = url.hint if is_refused else None
            raise NodeError(f"'{self.name}': {cause[:400]}", hint, setting="connection") from None


def _default_database(client: MongoClient[Any]) -> Database[Any]:
    """A lone server answers a write for "the majority" before it is in the journal, and a crash then loses it."""
    database, server = client.get_default_database(), client.admin.command("isMaster")
    if "setName" in server or server.get("msg") == "isdbgrid":
        return database
    return database.with_options(write_concern=WriteConcern(w=1, j=True))


def _client(url: Url, seconds: int) -> MongoClient[Any]:
    options: dict[str, Any] = {"tz_aware": True, "datetime_conversion": "DATETIME_AUTO", "w": "majority"}
    client = MongoClient[Any](url.encoded(), serverSelectionTimeoutMS=1_000 * seconds, **options)
    if "+" not in url.account:
        return client
    try:
        client.admin.command("ping")
    except OperationFailure:  # pymongo's manual has people write a space as +, which other drivers keep.
        client.close()
        return _client(replace(url, account=url.account.replace("+", "%20")), seconds)
    except PyMongoError:
        client.close()
        raise
    return client


class Collection(Extract):
    """A `query` is a filter, or a pipeline, in extended JSON."""

    def __init__(self, mongo: Mongo, name: str, query: str | None, embedded: EmbeddedEngine) -> None:
        self._mongo, self._name, self._embedded = mongo, name, embedded
        self._shapes: dict[str, Shape] = {}
        self._witnesses: list[Any] = []
        try:
            given = json_util.loads(query or "[]")
        except (ValueError, TypeError, BSONError) as error:
            raise NodeError(f"the query is neither a filter nor a pipeline in JSON: {error}", setting="query") from None
        self._stages = given if isinstance(given, list) else [{"$match": given}]
        if any(not isinstance(stage, dict) or stage.keys() & {"$out", "$merge"} for stage in self._stages):
            raise NodeError("a pipeline's stages are objects, and cannot write", setting="query")
        self._learn(_SAMPLE)
        if not self._shapes:
            with mongo.connected() as database:
                if name not in (names := database.list_collection_names()):
                    raise NothingThere(
                        f"'{mongo.name}' has no collection {excerpt(name)}", suggest(name, names), setting="table"
                    )
            self._shapes["_id"] = None

    @property
    def is_portable(self) -> bool:
        return True

    @contextmanager
    def ranges(self, wanted: Wanted) -> Iterator[Sequence[Extract]]:
        """By `_id`. Unlike a plain filter, `$expr` orders values of all types."""
        found = []
        for low, high in pairwise([(), *self._cuts(wanted), ()]):
            tests = [{test: ["$_id", {"$literal": cut[0]}]} for test, cut in (("$gte", low), ("$lt", high)) if cut]
            found.append(one := copy(self))
            one._stages, one._witnesses = [*({"$match": {"$expr": test}} for test in tests), *self._stages], []
        yield found

    def evidence(self) -> list[Any]:
        return self._witnesses

    def weigh(self, evidence: list[Any]) -> None:
        self._widen(evidence)

    def schema(self) -> Schema:
        require_distinct(self._shapes, "table")
        named = Schema.of(Column(name, type_of(shape)) for name, shape in self._shapes.items())
        spelt = self._embedded.describe(Statement.of(named))
        return Schema.of(replace(column, native=native_of(self._shapes[column.name])) for column in spelt)

    def settle(self) -> bool:
        return self._learn(_MAX_SETTLED)

    def _pipeline(self, wanted: Wanted, marks: Sequence[str]) -> list[dict[str, Any]]:
        tests = list(filter(None, map(self._filter, wanted.tests)))
        stages: list[dict[str, Any]] = [{"$match": {"$and": tests}}] if tests else []
        if wanted.span:
            stages += between(*wanted.span)
        if wanted.limit:
            stages.append({"$limit": wanted.limit})
        if len(wanted.names) < len(self.schema()) and all(map(is_plain, wanted.names)):
            stages.append({"$project": dict.fromkeys([*wanted.names, *marks], 1)})
        return stages

    def batches(self, wanted: Wanted) -> Iterator[pa.Table]:
        schema, marks, is_widened = self.schema(), (AT_LOW, AT_HIGH) if wanted.span else (), False
        types = arrow_schema(schema, self._embedded)
        fields = pa.schema([*map(types.field, wanted.names), *((name, pa.bool_()) for name in marks)])
        for documents in self._documents(self._pipeline(wanted, marks)):
            ends = {name: [document.pop(name, False) for document in documents] for name in marks}
            if not (is_widened := (self._widen(documents) and self.schema() != schema) or is_widened):
                cells = {n: [conformed(one.get(n), self._shapes[n]) for one in documents] for n in wanted.names}
                yield pa.table(cells | ends, schema=fields)
        if is_widened:
            raise Widened

    def greatest(self, column: str, after: Any, most: int | None) -> Any:
        if not is_plain(column):
            raise UnreadableRows(f"MongoDB would take the name {excerpt(column)} for a path", setting="cursor")
        with self._mongo.connected() as database:
            collection = database[self._name]
            spans = DocumentSpans(
                column, lambda stages: next(collection.aggregate([*self._stages, *stages, {"$limit": 1}]), None)
            )
            return spans.greatest(after, most, lambda: "collation" in CollectionDefinition.of(collection).options)

    def _cuts(self, wanted: Wanted) -> list[tuple[object]]:
        if wanted.limit or any(stage.keys() != {"$match"} or "$text" in str(stage) for stage in self._stages):
            return []
        with self._mongo.connected() as database:
            collection = database[self._name]
            count = collection.estimated_document_count() // RANGE_DOCUMENTS
            sample = [{"$sample": {"size": 20 * count}}, {"$project": {"_id": 1}}, {"$sort": {"_id": 1}}]
            ids = [(one["_id"],) for one in collection.aggregate(sample) if "_id" in one] if count > 1 else []
        return ids[20::20]

    def _documents(self, stages: list[dict[str, Any]]) -> Iterator[list[Any]]:
        with (
            self._mongo.connected() as database,
            database[self._name].aggregate([*self._stages, *stages], batchSize=BATCH_ROWS) as cursor,
        ):
            while documents := list(islice(cursor, BATCH_ROWS)):
                yield documents

    def _learn(self, most: int) -> bool:
        return any([self._widen(documents) for documents in self._documents([{"$limit": most}])])  # noqa: C419 (all count)

    def _widen(self, documents: list[Any]) -> bool:
        """A field that has turned to text must see its earlier values again."""
        before = dict(self._shapes)
        for document in documents:
            for name, value in document.items():
                self._shapes[name] = widened(self._shapes.get(name), value)
        if self._shapes == before:
            return False
        self._widen(documents)
        self._witnesses = documents
        return True

    def _filter(self, test: Comparison) -> dict[str, Any] | None:
        """A value that would change the column's type passes."""
        if not is_plain(test.column) or holds_json(self._shapes[test.column]):
            return None
        if test.operator == "IS NULL":
            return {"$or": [{test.column: None}, {test.column: {"$type": "undefined"}}]}
        if test.operator == "IS NOT NULL":
            return {test.column: {"$exists": True}}
        kind, values = type(test.values[0]), [form for value in test.values for form in _stored_forms(value)]
        if kind not in _KINDS or not all(map(_stored_forms, test.values)):
            return None
        if test.operator in ("=", "IN"):
            wanted: dict[str, Any] = {"$in": values}
        elif kind is str or test.operator not in _OPERATORS:  # A collation has its own order.
            return None
        else:
            wanted = {_OPERATORS[test.operator]: values[0]}
        others = [{"$not": {"$type": _KINDS[kind]}}, {"$type": "array"}]
        if kind in (float, decimal.Decimal):
            others.append({"$in": [math.nan, math.inf, -math.inf]})
        if kind is float:
            others.append({"$type": "long", "$not": {"$gt": -(2**53), "$lt": 2**53}})
        return {"$or": [{test.column: one} for one in (wanted, *others)]}


def _stored_forms(value: object) -> list[object]:
    """None if MongoDB cannot hold it."""
    if isinstance(value, decimal.Decimal):
        return [Decimal128(value)] if len(value.as_tuple().digits) <= 34 else []
    if isinstance(value, datetime.datetime) and value.microsecond % 1_000:
        return []
    return [value, ObjectId(value)] if isinstance(value, str) and is_hexadecimal(value) else [value]


def is_plain(name: str) -> bool:
    return bool(name) and "." not in name and not name.startswith("$")
