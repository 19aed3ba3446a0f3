"""Go by the values of a key, such as the day: compute again, or write again, only those whose rows have changed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from sqlglot import exp

from chainwf.core.errors import counted
from chainwf.core.plan.relations import Relation, Rows, Statement, Stored
from chainwf.core.plan.schema import BOOLEAN, TEXT, Column
from chainwf.core.plan.sink import PartitionedSink
from chainwf.core.plan.steps import Deliver
from chainwf.core.sql import trees
from chainwf.core.workflow.graph import Ref
from chainwf.planner.incremental.reductions import renamed
from chainwf.planner.passes.chainer import Stage
from chainwf.runtime.batch import parts
from chainwf.runtime.batch.incremental import KeepingAttempt, Task
from chainwf.runtime.stages import StageResult
from chainwf.runtime.state.portion_store import PortionResult

LEAST_ROWS = 500_000
"""Fewer are merged faster in one statement."""
_MOST_VALUES = 32
_MOST_READINGS = 4
_MOST_CHANGED_PARTITIONS = 200

_VALUES = f"SELECT CAST(k AS VARCHAR) FROM (SELECT DISTINCT $key AS k FROM rows) LIMIT {_MOST_VALUES + 1}"
_DIGESTS = """SELECT $texts, count(*), sum(md5_number_lower(CAST($row AS VARCHAR))) FROM rows GROUP BY $keys"""

Values = tuple[str | None, ...]
"""Of some columns, as text."""


class _ByValues(KeepingAttempt):
    """Its stage is one operation, with one stored input."""

    @property
    def _rows(self) -> Stored:
        (rows,) = self._inputs.values()
        assert isinstance(rows, Stored)
        return rows

    def _asked(self, tree: exp.Query, portion: PortionResult) -> Rows:
        self._query.stop_if_cancelled()
        rows = parts.gathered([portion], self._rows.schema, self._work)
        return self._session_and_run[1].embedded.values(Statement(tree, {"rows": rows}, self.stage.root.node.timezone))

    def _narrowed(
        self, keys: Sequence[Column], wanted: Sequence[Values], portions: Sequence[PortionResult]
    ) -> tuple[Stage, Mapping[Ref, Relation]]:
        """The stage, over those rows of some portions that have the wanted values."""
        (ref,), root, schema = self._inputs, self.stage.root, self._rows.schema
        assert root.tree
        tests = [trees.all_of(map(_has, keys, values)) for values in wanted]
        test = exp.or_(*tests) if tests else exp.false()
        rows = trees.select("SELECT * FROM $rows WHERE $test", rows=trees.table(str(ref)), test=test)
        renamed(str(ref), rows, tree := root.tree.copy())
        given = parts.gathered(portions, schema, self._work) if portions else schema
        return replace(self.stage, ops=(replace(root, tree=tree),)), {ref: given}


class SliceAttempt(_ByValues):
    """A slice is the values of one key that occur in the same portions."""

    def _update(self) -> StageResult:
        upkeep, rows = self.stage.root.upkeep, self._rows
        assert upkeep
        if rows.rows < LEAST_ROWS or not parts.has_portions(rows):
            return self._in_one()
        portions = parts.portions_in(rows)
        keys = [column for column in rows.schema if column.name in upkeep.keys and _is_spelt_exactly(column)]
        choices = [(key, slices) for key in keys if (slices := self._slices(key, portions))]
        if not choices:
            return self._in_one()
        (key, slices), definition = max(choices, key=lambda choice: len(choice[1])), self._definition({})
        tasks = []
        for places, values in slices.items():
            members = [portions[place] for place in places]
            own = self._key(definition, key.name, values, [member.key for member in members])
            tasks.append(Task(own, partial(self._narrowed, [key], values, members)))
        return self._carry_out_all(tasks, "slice")

    def _slices(self, key: Column, portions: Sequence[PortionResult]) -> dict[tuple[int, ...], list[Values]]:
        """The values, by the places of the portions that have them. Empty if that would not save work."""
        query, places = trees.select(_VALUES, key=trees.column(key.name)), defaultdict(list)
        for place, portion in enumerate(portions):
            found = self._store.fact(f"{portion.key} {key.name}", partial(self._asked, query, portion))
            if len(found) > _MOST_VALUES:
                return {}
            for (value,) in found:
                places[None if value is None else str(value)].append(place)
        slices: dict[tuple[int, ...], list[Values]] = defaultdict(list)
        for value in sorted(places, key=repr):
            slices[tuple(places[value])].append((value,))
        work = sum(portions[place].rows for members in slices for place in members)
        return slices if len(slices) > 1 and work <= _MOST_READINGS * self._rows.rows else {}


class PartitionAttempt(_ByValues):
    """A partition's digest is a sum over its rows, so each portion's share of it is found only once."""

    def committed(self) -> None:
        with self._store.held(refresh=False):
            self._store.notes["written"] = [self._sink.fingerprint(), *self._written]

    @property
    def _sink(self) -> PartitionedSink:
        step = self.stage.root.step
        assert isinstance(step, Deliver) and isinstance(step.sink, PartitionedSink)
        return step.sink

    def _update(self) -> StageResult:
        keys = [column for name in self._sink.partition_by for column in self._rows.schema if column.name == name]
        self._sink.keep(())  # An earlier try may have asked for some.
        if not all(map(_is_spelt_exactly, keys)):
            self._written: list[object] = [None, []]
            return self._in_one()
        portions, definition = parts.portions_in(self._rows), self._key(self._definition({}), self._rows.schema.names)
        digests, places = self._digests(keys, portions)
        self._written = [definition, list(digests.items())]
        target, earlier, listed = self._store.notes.get("written") or (None, None, [])
        before = {tuple(values): tuple(digest) for values, digest in listed}
        same = [values for values, digest in digests.items() if before.get(values) == digest]
        changed = [values for values, digest in digests.items() if before.get(values) != digest]
        is_known = target is not None and (target, earlier) == (self._sink.fingerprint(), definition)
        if not (is_known and same and len(changed) <= _MOST_CHANGED_PARTITIONS and self._sink.keep(same)):
            return self._in_one()
        members = sorted({place for values in changed for place in places[values]})
        self._once(*self._narrowed(keys, changed, [portions[place] for place in members]))
        return StageResult(self._rows.rows, note=f"{len(changed):,} of {counted(len(digests), 'partition')} written")

    def _digests(
        self, keys: Sequence[Column], portions: Sequence[PortionResult]
    ) -> tuple[dict[Values, tuple[int, int]], dict[Values, list[int]]]:
        """For each partition: its rows and the sum of their hashes, and the places of the portions that have any."""
        names = [key.name for key in keys]
        row = trees.struct({f"c{place}": trees.column(name) for place, name in enumerate(self._rows.schema.names)})
        texts = [trees.cast(column, TEXT) for column in trees.columns(names)]
        query = trees.select(_DIGESTS, texts=texts, row=row, keys=trees.columns(names))
        question = self._key(names, self._rows.schema.names, self.stage.root.node.timezone)
        digests, places = defaultdict[Values, tuple[int, int]](lambda: (0, 0)), defaultdict(list)
        for place, portion in enumerate(portions):
            for *own, count, total in self._store.fact(
                f"{portion.key} {question}", partial(self._asked, query, portion)
            ):
                values = tuple(None if value is None else str(value) for value in own)
                digests[values] = digests[values][0] + int(str(count)), digests[values][1] + int(str(total))
                places[values].append(place)
        return digests, places


def _is_spelt_exactly(key: Column) -> bool:
    """Whether equal values have one text, which gives them back."""
    return key.is_whole or key.type in (TEXT, BOOLEAN, "DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE")


def _has(key: Column, value: str | None) -> exp.Expr:
    if value is None:
        return trees.expression("$x IS NULL", x=trees.column(key.name))
    return trees.expression("$x = $value", x=trees.column(key.name), value=trees.cast(trees.literal(value), key.type))
