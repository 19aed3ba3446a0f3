"""Give each result of two plans a key, such that equal keys prove equal rows for any data."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from sqlglot import exp

from chainwf.analysis.diff.formulas import Formulas, SharedFormula
from chainwf.analysis.diff.normal_forms import NormalForm, Normaliser
from chainwf.analysis.diff.prover import Prover
from chainwf.analysis.diff.settings_keys import settings_key
from chainwf.analysis.verifier.symbolic.rows import NotModelled
from chainwf.components.io.read import Read
from chainwf.core.plan.schema import Schema, types_of
from chainwf.core.plan.steps import Deliver, Pass, Probe, Query
from chainwf.core.sql import trees
from chainwf.core.sql.functions import is_volatile
from chainwf.core.sql.syntax import folded, to_sql
from chainwf.core.workflow.graph import Ref
from chainwf.planner.ops import Op, Plan

_MAX_TRIED = 2
_WITH_CODE = ("python", "call", "foreach")


class Keys:
    """Shared by both plans. What the second has is matched against what the first had."""

    def __init__(self, prover: Prover) -> None:
        self.formulas, self._prover = Formulas(), prover
        self._tokens: dict[Hashable, object] = {}
        self._filters: dict[Hashable, list[frozenset[SharedFormula]]] = {}
        self._columns: dict[Hashable, list[tuple[SharedFormula, ...]]] = {}
        self.is_second = False

    def token(self, *key: Hashable) -> object:
        """Stands for a key, so that keys do not nest."""
        return self._tokens.setdefault(key, object())

    def rows_of(self, form: NormalForm) -> object:
        if (key := ("rows", form.factors, form.tests)) not in self._tokens:
            earlier = self._filters.setdefault(form.factors, [])
            for tests in sorted(earlier, key=lambda one: len(one ^ form.tests))[: _MAX_TRIED * self.is_second]:
                if self._prover.keep_the_same(tests, form.tests):
                    return self._tokens.setdefault(key, self._tokens["rows", form.factors, tests])
            earlier += [] if self.is_second else [form.tests]
        return self.token(*key)

    def table_of(self, form: NormalForm, *facts: Hashable) -> object:
        frame, own = self.token(self.rows_of(form), *facts), tuple(one for _, one in form.columns)
        if (key := ("table", frame, own)) not in self._tokens:
            earlier = self._columns.setdefault(frame, [])
            for columns in earlier[: _MAX_TRIED * self.is_second]:
                pairs = [(a, b) for a, b in zip(columns, own, strict=True) if a is not b]
                if all(self._prover.are_equal(a, b, form.tests) for a, b in pairs):
                    return self._tokens.setdefault(key, self._tokens["table", frame, columns])
            earlier += [] if self.is_second else [own]
        return self.token(*key)


@dataclass
class Meanings:
    """Of one plan. `guards` stand for what may skip a result or stop the run, and `effects` for earlier writes."""

    plan: Plan
    keys: Keys
    folder: Path
    is_shared: bool
    sources: dict[Ref, Hashable] = field(default_factory=dict)
    _forms: dict[Ref, NormalForm] = field(default_factory=dict)
    _guards: dict[Ref, frozenset[object]] = field(default_factory=dict)
    _effects: dict[Ref, frozenset[object]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for ref, op in self.plan.ops.items():
            self._guards[ref] = self._inherited(op)
            self._effects[ref] = frozenset().union(*(self._effects[one] for one in op.dependencies))
            self._forms[ref] = self._form(op)
            self._add_own(op)

    def of(self, ref: Ref) -> object:
        op = self.plan.ops[ref]
        columns = op.schema and tuple(types_of(op.full_schema))
        return self.keys.table_of(self._forms[ref], columns, op.order, self._guards[ref])

    def settings(self, op: Op) -> Hashable:
        return settings_key(op.node, self.folder, self.is_shared)

    def _inherited(self, op: Op) -> frozenset[object]:
        strict = frozenset().union(*(self._guards[ref] for ref in op.dependencies if ref not in op.tolerates))
        if not any(tolerated := frozenset(self._guards[ref] for ref in op.tolerates)):
            return strict
        return strict | {self.keys.token("tolerates", op.needs_one, tolerated)}

    def _add_own(self, op: Op) -> None:
        ref, step = op.ref, op.step
        if isinstance(step, Deliver):
            self._effects[ref] |= {self.keys.token(self.settings(op), *map(self.of, op.inputs))}
        elif isinstance(step, Probe) or (step is None and op.node.declaration.takes_one_port):
            self._guards[ref] |= {self.keys.token(self.settings(op), self.of(ref), ref.port)}
        elif isinstance(step, Pass) and step.when:
            self._guards[ref] |= {self.keys.token("takes", step.when, self._guards[ref])}

    def _form(self, op: Op) -> NormalForm:
        if op.node.declaration is Read:
            self.sources[op.ref] = key = self.keys.token(self.settings(op), op.ref.port, self._effects[op.ref])
            return self._unknown(op, key, is_source=True)
        if isinstance(op.step, Deliver):
            return self._unknown(op, "delivery", *map(self.of, op.inputs))
        if op.tree is None or op.provisional or not isinstance(op.step, Query | Pass | Probe):
            return self._of_node(op)
        if is_volatile(op.tree):
            return self._unknown(op, object())
        if not any(self._guards[ref] for ref in op.tolerates):
            with suppress(NotModelled):
                tables = {str(ref): self._forms[ref] for ref in op.inputs}
                return _fitted(Normaliser(self.keys.formulas, self.keys.rows_of, tables, op.node.timezone), op)
        sql, inputs = _without_names(op.tree, {str(ref): self.plan.ops[ref] for ref in op.inputs})
        return self._unknown(op, sql, op.node.timezone, *map(self.of, inputs))

    def _of_node(self, op: Op) -> NormalForm:
        """It follows from the node's settings and inputs, unless it runs code or chance has a part in it."""
        node = op.node
        is_ours = node.declaration.__module__.startswith("chainwf.") and node.type != "python"
        is_lacking_rows = isinstance(op.step, Pass) and op.schema is None
        if not (is_lacking_rows or (is_ours and (self.is_shared or node.type not in _WITH_CODE))):
            return self._unknown(op, object())
        given = (*node.reads, *(ref for ref in op.inputs if ref.node != node.name))
        names = tuple(map(str, node.reads)) if op.step is None else ()
        tree = op.tree and _without_names(op.tree, {str(ref): self.plan.ops[ref] for ref in op.inputs})[0]
        effects = self._effects[op.ref] if node.type in (*_WITH_CODE, "load_model", "sql") else None
        return self._unknown(op, self.settings(op), op.ref.port, names, tree, effects, *map(self.of, given))

    def _unknown(self, op: Op, *key: Hashable, is_source: bool = False) -> NormalForm:
        factor, columns = self.keys.token(*key), []
        for column in op.full_schema if op.schema else Schema():
            formula = self.keys.formulas.unknown(factor, column.name, column.type, type=column.type)
            formula.origin = (key[0], column.name) if is_source else None
            columns.append((column.name, formula))
        return NormalForm(frozenset([factor]), frozenset(), tuple(columns))


def _fitted(normaliser: Normaliser, op: Op) -> NormalForm:
    """With the names and the types that the engine gives."""
    assert op.tree
    form = normaliser.form(op.tree)
    if len(form.columns) != len(op.full_schema):
        raise NotModelled
    columns = tuple((column.name, one) for column, (_, one) in zip(op.full_schema, form.columns, strict=True))
    for column, (_, formula) in zip(op.full_schema, columns, strict=True):
        formula.type = formula.type or column.type
    return replace(form, columns=columns)


def _without_names(query: exp.Query, inputs: dict[str, Op]) -> tuple[str, list[Ref]]:
    """Its SQL with each input named after its place, and those inputs."""
    tree, order = query.copy(), dict[str, str]()
    columns = {folded(name) for op in inputs.values() for name in (op.schema.names if op.schema else ())}
    for table in list(trees.outside_tables(tree)):
        table.set("alias", table.args.get("alias") or exp.TableAlias(this=trees.name(table.name)))
        table.set("this", trees.name(order.setdefault(table.name, f"#{len(order)}")))
    uses: dict[str, list[exp.Identifier]] = {}
    for name in tree.find_all(exp.Identifier):
        uses.setdefault(folded(name.name), []).append(name)
    for number, own in enumerate(own for name, own in uses.items() if name not in columns and _only_names_tables(own)):
        for name in own:
            name.replace(trees.name(f"#alias {number}"))
    return to_sql(tree), [inputs[name].ref for name in order]


def _only_names_tables(uses: Iterable[exp.Identifier]) -> bool:
    is_alias = [isinstance(use.parent, exp.TableAlias) and isinstance(use.parent.parent, exp.Table) for use in uses]
    places = zip(uses, is_alias, strict=True)
    return any(is_alias) and all(use.arg_key == ("this" if alias else "table") for use, alias in places)
