"""Follow each column of a plan back to its sources, and on to its uses."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from chainwf.analysis.lineage.queries import ColumnFlow, Uses, flow_of
from chainwf.components.ml.predictions import Predict
from chainwf.core.errors import invalid, suggest
from chainwf.core.plan.schema import ORDER, folded
from chainwf.core.plan.steps import BatchMap, Probe, Procedure
from chainwf.core.workflow.graph import Ref
from chainwf.planner.ops import Op, Plan

Influence = Literal["value", "rows"]

_SOURCES = ("read", "values")


class Edge(NamedTuple):
    node: str
    column: str
    source_node: str
    source_column: str
    kind: Influence


@dataclass
class _Ancestry:
    """Sets of columns are the bits of an integer, since each has the set of all that come before it."""

    values: dict[str, int] = field(default_factory=dict)
    rows: int = 0

    def everything(self) -> int:
        found = self.rows
        for bits in self.values.values():
            found |= bits
        return found


class Lineage:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._columns: list[tuple[Ref, str]] = []
        self._of: dict[Ref, _Ancestry] = {}
        self._sources = 0
        for ref, op in plan.ops.items():
            is_source = op.node.type in _SOURCES and not op.node.reads
            own = self._of[ref] = _Ancestry() if is_source else self._ancestry(op)
            for name in self._names(op):
                bit = 1 << len(self._columns)
                self._columns.append((ref, name))
                own.values[folded(name)] = own.values.get(folded(name), 0) | bit
                self._sources |= bit if is_source else 0

    def edges(self, place: tuple[Ref, str] | None = None) -> Iterator[Edge]:
        """To the columns of sources, from one column or from all."""
        for ref, name in [place] if place else self._columns:
            for (source, column), kind in self._before(ref, name, self._sources):
                yield Edge(str(ref), name, str(source), column, kind)

    def before(self, ref: Ref, name: str) -> list[tuple[tuple[Ref, str], Influence]]:
        return [pair for pair in self._before(ref, name, -1) if pair[0] != (ref, name)]

    def after(self, ref: Ref, name: str) -> list[tuple[tuple[Ref, str], Influence]]:
        bit, found = 1 << self._columns.index((ref, name)), list[tuple[tuple[Ref, str], Influence]]()
        for other in self._columns:
            own = self._of[other[0]]
            if other != (ref, name) and (is_value := own.values[folded(other[1])] & bit) | own.rows & bit:
                found.append((other, "value" if is_value else "rows"))
        return found

    def find(self, text: str) -> tuple[Ref, str]:
        """The column that is written as NODE.COLUMN or NODE.PORT.COLUMN."""
        names = {f"{ref}.{name}": (ref, name) for ref, name in self._columns}
        if found := names.get(text) or {folded(name): place for name, place in names.items()}.get(folded(text)):
            return found
        raise invalid(f"no column '{text}'", suggest(text, names) or "write it as NODE.COLUMN")

    def unknown(self) -> list[str]:
        """The nodes whose columns are known only during a run."""
        return [str(ref) for ref, op in self._plan.ops.items() if not ref.internal and op.gives_rows and not op.schema]

    def _before(self, ref: Ref, name: str, among: int) -> Iterator[tuple[tuple[Ref, str], Influence]]:
        values = self._of[ref].values[folded(name)]
        kinds: dict[Influence, int] = {"value": values & among, "rows": self._of[ref].rows & ~values & among}
        for kind, bits in kinds.items():
            while bits:
                yield self._columns[(bits & -bits).bit_length() - 1], kind
                bits &= bits - 1

    def _names(self, op: Op) -> list[str]:
        is_idle = op.ref.port == "rejects" and op.node.component and op.node.component.bad_row_policy() == "fail"
        return op.schema.names if op.schema and not op.ref.internal and not is_idle else []

    def _ancestry(self, op: Op) -> _Ancestry:
        own = self._of_query(op) if op.tree else _Ancestry()
        gates = [ref for ref in op.waits if ref.node == op.ref.node]
        if isinstance(op.node.component, Predict):
            return self._predicted(op, op.node.component)
        if isinstance(op.step, Procedure | BatchMap) or not op.tree:
            taken = own.everything()
            for ref in () if op.tree else (*gates, *op.node.reads):
                taken |= self._of[ref].everything()
            is_row_wise = isinstance(op.step, BatchMap) or getattr(op.step, "keeps_order", False)
            kept = own.values if is_row_wise else {}
            made = taken & ~own.rows | self._all(own.values)
            return _Ancestry({folded(c.name): kept.get(folded(c.name), made) for c in op.schema or ()}, own.rows)
        if op.node.declaration.takes_one_port and not isinstance(op.step, Probe):
            for gate in gates:
                own.rows |= self._of[gate].everything()
        return own

    def _all(self, values: dict[str, int]) -> int:
        return _Ancestry(values).everything()

    def _predicted(self, op: Op, predict: Predict) -> _Ancestry:
        rows, model = (self._plan.ops[ref] for ref in (op.node.reads[0], op.node.reads[-1]))
        given, made = self._of[rows.ref], self._all(self._of[model.ref].values)
        for feature in model.model.features if model.model else ():
            made |= given.values.get(folded(feature.name), 0)
        kept = {} if op.ref.port else {n: bits for n, bits in given.values.items() if n not in predict.added()}
        return _Ancestry({folded(c.name): kept.get(folded(c.name), made) for c in op.schema or ()}, given.rows)

    def _of_query(self, op: Op) -> _Ancestry:
        assert op.tree
        refs = {str(ref): ref for ref in op.inputs}
        tables = {name: self._plan.ops[ref].full_schema for name, ref in refs.items()}
        whole = op.intake or (tables[str(op.inputs[0])] if isinstance(op.step, BatchMap) else op.full_schema)
        flow: ColumnFlow = flow_of(op.tree, tables, whole.names)

        def bits(uses: Uses) -> int:
            return self._all({f"{n} {c}": self._of[refs[n]].values.get(c, 0) for n, c in uses})

        rows = bits(flow.rows)
        for ref in refs.values():
            rows |= self._of[ref].rows
        values = {folded(name): bits(uses) for name, uses in flow.columns}
        return _Ancestry({n: v for n, v in values.items() if n != ORDER or not op.is_action}, rows)
