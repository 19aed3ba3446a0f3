"""Read a MongoDB collection. Its columns come from a sample, and widen if a later document needs that."""

import datetime
import decimal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import pyarrow as pa
from bson import Decimal128, json_util
from bson.errors import BSONError
from pymongo import MongoClient
from pymongo.database import Database
from pymongo.errors import PyMongoError

from chainwf.connectors.databases.documents import MIXED, Shape, conformed, type_of, widened
from chainwf.connectors.databases.extracting import BATCH_ROWS, Extract, Wanted, arrow_schema
from chainwf.connectors.files.locate import NothingThere
from chainwf.errors import NodeError, excerpt, suggest
from chainwf.plan.protocols import Calculator, Comparison, Statement, Widened
from chainwf.plan.schema import Column, Schema
from chainwf.plan.table import require_distinct

_SAMPLE = 1_000
_MOST_SETTLED = 1_000_000
_OPERATORS = {"=": "$eq", "<": "$lt", "<=": "$lte", ">": "$gt", ">=": "$gte"}
_KINDS = {bool: "bool", int: "number", float: "number", Decimal128: "number", str: "string", datetime.datetime: "date"}


@dataclass(frozen=True)
class Mongo:
    name: str
    url: str = field(repr=False)

    @contextmanager
    def connected(self, seconds: int = 10) -> Iterator[Database[Any]]:
        """The URL names the database."""
        try:
            options: dict[str, Any] = {"tz_aware": True, "datetime_conversion": "DATETIME_AUTO", "w": "majority"}
            with MongoClient[Any](self.url, serverSelectionTimeoutMS=1_000 * seconds, **options) as client:
                yield client.get_default_database()
        except (PyMongoError, BSONError, ValueError, OverflowError) as error:
            raise NodeError(
                f"'{self.name}': {str(error).partition(', Timeout')[0][:400]}", setting="connection"
            ) from None


class Collection(Extract):
    """A `query` is a filter, or a pipeline, in extended JSON."""

    def __init__(self, mongo: Mongo, name: str, query: str | None, calculator: Calculator) -> None:
        self._mongo, self._name, self._calculator = mongo, name, calculator
        self._shapes: dict[str, Shape] = {}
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

    def schema(self) -> Schema:
        require_distinct(self._shapes, "table")
        named = Schema.of(Column(name, type_of(shape)) for name, shape in self._shapes.items())
        return self._calculator.describe(Statement.of(named))

    def settle(self) -> bool:
        return self._learn(_MOST_SETTLED)

    def batches(self, wanted: Wanted) -> Iterator[pa.Table]:
        tests, schema = list(filter(None, map(self._filter, wanted.tests))), self.schema()
        if wanted.span:
            ends = {
                key: json_util.loads(end) for key, end in zip(("$gte", "$lte"), wanted.span[1:], strict=True) if end
            }
            tests.append({wanted.span[0]: ends})
        stages: list[dict[str, Any]] = [{"$match": {"$and": tests}}] if tests else []
        stages += [{"$limit": wanted.limit}] if wanted.limit else []
        if len(wanted.names) < len(schema) and all(map(_is_plain, wanted.names)):
            stages.append({"$project": dict.fromkeys(wanted.names, 1)})
        types, is_widened = arrow_schema(schema, self._calculator), False
        for documents in self._documents(stages):
            if not (is_widened := (self._widen(documents) and self.schema() != schema) or is_widened):
                cells = {
                    n: [conformed(document.get(n), self._shapes[n]) for document in documents] for n in wanted.names
                }
                yield pa.table(cells, schema=pa.schema(map(types.field, wanted.names)))
        if is_widened:
            raise Widened

    def greatest(self, column: str, after: Any, most: int | None) -> Any:
        stages: list[dict[str, Any]] = [
            {"$match": {column: {"$gt": json_util.loads(after)} if after else {"$ne": None}}}
        ]
        stages += [{"$sort": {column: 1}}, {"$limit": most}] if most else []
        found = [
            d for ds in self._documents([*stages, {"$group": {"_id": None, "v": {"$max": f"${column}"}}}]) for d in ds
        ]
        return json_util.dumps(found[0]["v"], json_options=json_util.CANONICAL_JSON_OPTIONS) if found else None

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
        before = dict(self._shapes)
        for document in documents:
            for name, value in document.items():
                self._shapes[name] = widened(self._shapes.get(name), value)
        return self._shapes != before

    def _filter(self, test: Comparison) -> dict[str, Any] | None:
        """A value of another type passes, since it would change the column's."""
        values = [Decimal128(value) if isinstance(value, decimal.Decimal) else value for value in test.values]
        if not _is_plain(test.column) or self._shapes[test.column] == MIXED:
            return None
        if not values:
            return {test.column: None if test.operator == "IS NULL" else {"$exists": True}}
        if type(values[0]) not in _KINDS or any(
            isinstance(v, datetime.datetime) and v.microsecond % 1_000 for v in values
        ):
            return None
        wanted = {"$in": values} if test.operator == "IN" else {_OPERATORS[test.operator]: values[0]}
        others = [{"$not": {"$type": _KINDS[type(values[0])]}}, {"$type": "array"}, float("nan")]
        return {"$or": [{test.column: one} for one in (wanted, *others)]}


def _is_plain(name: str) -> bool:
    return bool(name) and "." not in name and not name.startswith("$")
