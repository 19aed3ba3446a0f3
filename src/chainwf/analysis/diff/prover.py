"""Ask the solver whether two formulas agree. Where they need not, keep the values of sources that would show it."""

from collections.abc import Callable, Collection, Hashable
from dataclasses import replace
from functools import cache

from sqlglot import exp

from chainwf.analysis.diff.formulas import SharedFormula
from chainwf.analysis.verifier.decider import SEARCHES, solve
from chainwf.analysis.verifier.replay import literal_of
from chainwf.analysis.verifier.solver import Solver
from chainwf.analysis.verifier.symbolic.expressions import Expressions
from chainwf.analysis.verifier.symbolic.rows import NotModelled
from chainwf.analysis.verifier.symbolic.terms import TRUE, Term, When, every, reached, solutions
from chainwf.analysis.verifier.symbolic.values import OTHER, TIMES, Symbol, any_value, as_truth, as_type, same
from chainwf.core.plan.relations import EmbeddedEngine
from chainwf.core.plan.schema import BOOLEAN, INTEGER, TEXT, Column

Seed = dict[tuple[Hashable, str], exp.Expr]
"""By a source's key and a column's name."""

_EXACT = (INTEGER, TEXT, BOOLEAN, *TIMES)
"""Equal values of other kinds may still be told apart, as 0.0 and -0.0 can."""


class Prover:
    def __init__(self, solver: Callable[[], Solver], embedded: EmbeddedEngine, is_collated: bool) -> None:
        self.seeds: list[Seed] = []
        self._solver = solver
        self._sql = cache(lambda zone: Expressions(embedded, zone, is_collated))
        self._symbols: dict[SharedFormula, Symbol] = {}

    def keep_the_same(self, one: Collection[SharedFormula], other: Collection[SharedFormula]) -> bool:
        """Whether two sets of conditions keep the same rows."""
        shared = self._all([test for test in one if test in other])
        first, second = (self._all([t for t in a if t not in b]) for a, b in ((one, other), (other, one)))
        return self._never((first & ~second) | (second & ~first), shared)

    def are_equal(self, one: SharedFormula, other: SharedFormula, where: Collection[SharedFormula]) -> bool:
        first, second = self._symbol(one), self._symbol(other)
        if first.kind != second.kind or first.kind == OTHER:
            return False
        return self._never(~same(first, second), self._all(where)) and first.kind in _EXACT

    def _all(self, tests: Collection[SharedFormula]) -> Term:
        return every(as_truth(self._symbol(test)).is_true for test in tests)

    def _never(self, difference: Term, given: Term) -> bool:
        if (answer := solve(self._solver(), difference & given)[0]) != "sat":
            return answer == "unsat"
        for hints in SEARCHES:
            if seed := self._seed(difference & given, hints):
                self.seeds.append(seed)
                break
        return False

    def _seed(self, formula: Term, hints: Collection[When]) -> Seed | None:
        terms = set(reached([formula], {When.ALWAYS, *hints})[0])
        cells = [(f, f.origin, s) for f, s in self._symbols.items() if f.origin and {s.null, s.term} & terms]
        wanted = [term for _, _, symbol in cells for term in (symbol.null, symbol.term)]
        answer, reply = solve(self._solver(), formula, hints, wanted, 1 / len(SEARCHES))
        if answer != "sat" or len(values := solutions(reply)) != len(wanted):
            return None
        return {
            origin: exp.Null() if is_null else literal_of(Column("", cell.type), value)
            for (cell, origin, _), is_null, value in zip(cells, values[::2], values[1::2], strict=True)
        }

    def _symbol(self, formula: SharedFormula) -> Symbol:
        if formula not in self._symbols:
            self._symbols[formula] = self._new_symbol(formula)
        return self._symbols[formula]

    def _new_symbol(self, formula: SharedFormula) -> Symbol:
        tree, read = formula.tree, formula.read
        if tree is None or read is None:
            return any_value(formula.type or OTHER, opaque=not formula.origin)

        def lookup(part: exp.Expr) -> Symbol | None:
            if not isinstance(part, exp.Condition) or isinstance(part, exp.Identifier | exp.If):
                return None
            try:
                inner = read(part)
            except NotModelled:
                return None
            return None if inner is formula or inner.is_constant else self._symbol(inner)

        found = self._sql(formula.zone).value(tree, lookup)
        found = as_type(found, formula.type) if formula.type else found
        # A term of its own, or a function of it would be taken for that of an equal value in another type.
        return replace(found, term=Term(found.term.sort, "ite", (TRUE, found.term, found.term)), constant=None)
