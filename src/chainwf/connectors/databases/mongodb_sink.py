"""Write a MongoDB collection. Every write can be repeated, so a change of primary loses and doubles nothing."""

import datetime
import decimal
import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import bson
from bson import Decimal128, ObjectId
from pymongo import UpdateOne
from pymongo.collection import Collection
from pymongo.errors import BulkWriteError, ConnectionFailure, OperationFailure

from chainwf.connectors.databases.loading import TableSink
from chainwf.connectors.databases.mongodb import Mongo
from chainwf.dialect import trees
from chainwf.errors import NodeError, excerpt
from chainwf.plan.protocols import Session, Statement
from chainwf.plan.schema import TEXT, Schema

FAILOVER_SECONDS = 90
_DOCUMENTS_AT_ONCE = 5_000
_DUPLICATE_KEY = 11_000


@dataclass
class MongoSink(TableSink):
    mongo: Mongo

    def prepare(self, session: Session, statement: Statement, schema: Schema) -> int:
        if self.mode == "upsert" and (odd := [name for name in schema.names if "." in name or name.startswith("$")]):
            raise NodeError(f"an upsert would take the name {excerpt(odd[0])} for a path", "rename the column")
        plain = ("numbers", "dates", "booleans", "nested values", "BLOB values")
        values = {
            c.name: trees.column(c.name) if c.family in plain else trees.cast(trees.column(c.name), TEXT)
            for c in schema
        }
        count = self.put_aside(self.outgoing(session, statement, values, {}))
        for batch in self.batches() if any("TIMESTAMP" in column.type for column in schema) else ():
            _native(batch.to_pylist())
        if self.mode == "upsert":
            self.key_patterns()
        return count

    def commit(self, token: str) -> None:
        """A replacement is filled under another name, which then takes the collection's place with its indexes."""
        digest, count = hashlib.sha256(token.encode()).digest(), 0
        with self.mongo.connected(FAILOVER_SECONDS // 3) as database:
            target = database[f"chainwf_{digest.hex()[:24]}" if self.mode == "replace" else self.table]
            _patiently(partial(self._set_up, target, database[self.table]))
            try:
                for batch in self.batches():
                    for start in range(0, len(batch), _DOCUMENTS_AT_ONCE):
                        documents = _native(batch.slice(start, _DOCUMENTS_AT_ONCE).to_pylist())
                        for count, document in enumerate(documents, count + 1):  # noqa: B020
                            if (
                                isinstance(id := document.get("_id"), str)
                                and ObjectId.is_valid(id)
                                and id.islower() | id.isdecimal()
                            ):
                                document["_id"] = ObjectId(id)
                            elif id is None and self.mode != "upsert":
                                document["_id"] = ObjectId(digest[:7] + count.to_bytes(5))
                        _patiently(partial(self._upsert if self.mode == "upsert" else _insert, target, documents))
            except NodeError:
                if self.mode == "replace":
                    target.drop()
                raise
            if self.mode == "replace":
                _patiently(partial(_rename, target, self.table))

    def _set_up(self, target: Collection[Any], final: Collection[Any]) -> None:
        if not target.database.list_collection_names(filter={"name": target.name}):
            target.database.create_collection(target.name)
            if self.keys and self.keys != ("_id",):
                target.create_index(list(self.keys))
        for name, index in final.index_information().items() if self.mode == "replace" else ():
            if name != "_id_":
                target.create_index(index.pop("key"), name=name, **{key: v for key, v in index.items() if key != "v"})

    def _upsert(self, target: Collection[Any], documents: list[Any]) -> None:
        matches = ({key: {"$eq": document[key]} for key in self.keys} for document in documents)
        changes = (
            {"$set": {name: v for name, v in document.items() if name != "_id" or v is not None}}
            for document in documents
        )
        target.bulk_write([UpdateOne(*pair, upsert=True) for pair in zip(matches, changes, strict=True)], ordered=False)


def _insert(target: Collection[Any], documents: list[Any]) -> None:
    """A document that is there already, and the same, is from an earlier try."""
    try:
        target.insert_many(documents, ordered=False)
    except BulkWriteError as error:
        refused = {bson.encode({"": documents[fault["index"]]["_id"]}): fault for fault in error.details["writeErrors"]}
        ids = [documents[fault["index"]]["_id"] for fault in refused.values()]
        there = {bson.encode({"": found["_id"]}): bson.encode(found) for found in target.find({"_id": {"$in": ids}})}
        for id, fault in refused.items():
            if fault["code"] != _DUPLICATE_KEY or there.get(id) != bson.encode(documents[fault["index"]]):
                raise NodeError(f"MongoDB refused a document: {fault['errmsg'][:300]}", setting="table") from None
        if error.details["writeConcernErrors"]:
            raise ConnectionFailure("the write did not reach a majority") from None


def _rename(target: Collection[Any], name: str) -> None:
    if target.database.list_collection_names(filter={"name": target.name}):
        target.rename(name, dropTarget=True)


def _patiently(write: Callable[[], None]) -> None:
    deadline = time.monotonic() + FAILOVER_SECONDS
    while True:
        try:
            return write()
        except (ConnectionFailure, OperationFailure) as error:
            if isinstance(error, BulkWriteError) and error.details["writeErrors"]:
                raise NodeError(
                    f"MongoDB refused a document: {error.details['writeErrors'][0]['errmsg'][:300]}"
                ) from None
            may_pass = isinstance(error, ConnectionFailure | BulkWriteError) or error.has_error_label(
                "RetryableWriteError"
            )
            if not may_pass or time.monotonic() > deadline:
                raise
            time.sleep(0.5)


def _native(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _native(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_native(item) for item in value]
    if isinstance(value, decimal.Decimal):
        return Decimal128(value) if len(value.as_tuple().digits) <= 34 else _refuse(f"{value} has over 34 digits")
    if isinstance(value, datetime.datetime):
        return _refuse(f"{value} is finer than a millisecond") if value.microsecond % 1_000 else value
    if isinstance(value, datetime.date):
        return datetime.datetime.combine(value, datetime.time())
    return str(value) if isinstance(value, datetime.time) else value


def _refuse(reason: str) -> None:
    raise NodeError(
        f"{reason}, which MongoDB cannot keep",
        "round it first, as with date_trunc('millisecond', x), or cast it to text",
    )
