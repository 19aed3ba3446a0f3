"""Settle a claim: by a proof, or by a witness that the engine confirms."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from chainwf.analysis.verifier.claims import Claim, finding
from chainwf.analysis.verifier.findings import Finding
from chainwf.analysis.verifier.replay import Replay, unknowns_of
from chainwf.analysis.verifier.solver import Answer, Solver
from chainwf.analysis.verifier.symbolic.rows import SourceRow
from chainwf.analysis.verifier.symbolic.terms import (
    FALSE,
    TRUE,
    Term,
    When,
    conjuncts,
    definition,
    every,
    reached,
    solutions,
)
from chainwf.core.sql import trees
from chainwf.core.sql.parameters import PARAMETER
from chainwf.core.sql.syntax import folded
from chainwf.core.workflow.graph import Ref
from chainwf.planner.ops import Op

Inputs = dict[tuple[str, str], dict[Ref, exp.Query]]
"""For a node and a property that is refuted, the rows of the sources that show it."""

_NEAREST = 12
_PLAIN = (When.LIKELY, When.FINITE)
SEARCHES: tuple[Collection[When], ...] = ((*_PLAIN, When.PRESENT), _PLAIN, (*_PLAIN, When.ABSENT), ())


def solve(
    solver: Solver, formula: Term, hints: Collection[When] = (), wanted: Sequence[Term] = (), share: float = 1
) -> tuple[Answer, str]:
    terms, facts = reached([formula, *wanted], {When.ALWAYS, *hints})
    new: dict[object, str] = {term: definition(term) for term in terms if term not in solver.known}
    assertions = "".join(f"(assert {term.name})" for term in (formula, *facts))
    return solver.solve(assertions, [term.name for term in wanted], share, new)


@dataclass
class Decider:
    solver: Solver
    replay: Replay
    inputs: Inputs = field(default_factory=dict)
    _answers: dict[Term, Answer] = field(default_factory=dict)

    def can_hold(self, formula: Term) -> Answer:
        return "unsat" if formula is FALSE else "sat" if formula is TRUE else solve(self.solver, formula)[0]

    def example(
        self, op: Op, formula: Term, origins: Sequence[SourceRow], query: exp.Query
    ) -> dict[str, object] | None:
        """Ordinary values are tried first."""
        tried = []
        for hints in SEARCHES:
            unknowns = unknowns_of(origins, set(reached([formula], {When.ALWAYS, *hints})[0]))
            answer, reply = solve(self.solver, formula, hints, unknowns, 1 / len(SEARCHES))
            if answer == "sat" and (values := solutions(reply)) not in tried and len(values) == len(unknowns):
                tried.append(values)
                row = self.replay.witness(op, query, origins, dict(zip(unknowns, values, strict=True)))
                if row is not None:
                    return row
        return None

    def can_break(self, formula: Term) -> Answer:
        """For a formula that should have no solution. Most proofs need only its last conditions, which are quick
        to try."""
        if formula not in self._answers:
            parts = conjuncts(formula)
            is_near = (
                len(parts) > 2 * _NEAREST and solve(self.solver, every(parts[-_NEAREST:]), share=0.1)[0] == "unsat"
            )
            self._answers[formula] = "unsat" if is_near else self.can_hold(formula)
        return self._answers[formula]

    def settle(self, claim: Claim) -> Finding:
        node, answer = claim.op.node, self.can_break(claim.formula)
        if answer == "unsat":
            return finding(node, claim.property, "proved", "info", claim.holds + _assumed(claim))
        if answer == "sat" and (row := self.example(claim.op, claim.formula, claim.origins, claim.query)) is not None:
            self.inputs[node.name, claim.property] = self.replay.sources
            first = {name for condition in claim.about for name in trees.mentioned(condition)}
            row = dict(sorted(row.items(), key=lambda cell: folded(cell[0]) not in first))
            return finding(node, claim.property, "refuted", claim.severity, claim.fails, row, claim.may_pass)
        why = "no proof was found, and no row" if answer == "sat" else "the solver gave up"
        return finding(node, claim.property, "unknown", "warning", f"{why}: perhaps {claim.fails}")


def _assumed(claim: Claim) -> str:
    names = sorted({name for tree in claim.about for node in tree.walk() if (name := node.meta_get(PARAMETER))})
    given = f", and these values of {', '.join(f'${name}' for name in names)}" if names else ""
    return f" (assuming the sources' present types{given})"
