"""How far each key gets through a sequence of steps.

For each moment of a key, `b<k>` is the latest start of a sequence that reaches step k then, and `p<k>` the latest of
any earlier moment. A later start is never worse. Rows of one moment may come in any order, but each serves one step.
"""

from typing import Self

from pydantic import Field, model_validator
from sqlglot import exp

from chainwf.components.base import Context
from chainwf.components.event_time import LONGEST_SECONDS, micros
from chainwf.components.events.visits import KeyedEvents
from chainwf.components.fields import Condition
from chainwf.core.plan.schema import TEXT
from chainwf.core.plan.steps import Query, Steps
from chainwf.core.plan.table import Table
from chainwf.core.sql import trees
from chainwf.core.workflow.settings import Duration, Invalid, Settings

MAX_STEPS = 12

_EARLIER = "OVER (PARTITION BY $keys ORDER BY t, kinds ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
_EVENTS = "SELECT *, if(kinds = 1, t, NULL) AS b0 FROM $rows WHERE kinds > 0 AND t IS NOT NULL"


class FunnelStep(Settings):
    name: str = Field(min_length=1, description="What the step is called.")
    when: Condition = Field(description="The condition for its rows.")


class Funnel(KeyedEvents):
    """Count the keys that take some steps in order. Each `step` has a row, with its `count` and `share` of the first.

    A key counts at a step if any sequence of its rows gets there. Each row serves one step, and rows of the same time
    may come in any order.
    """

    stages: tuple[FunnelStep, ...] = Field(alias="steps", min_length=1, max_length=MAX_STEPS, description="In order.")
    within: Duration | None = Field(
        None, le=LONGEST_SECONDS, description="The most time since a sequence's first step."
    )

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        if len({step.name for step in self.stages}) < len(self.stages):
            raise Invalid("two steps have the same name")
        return self

    def steps(self, context: Context) -> Steps:
        rows, tests = context.table(self.input), [step.when.per_row() for step in self.stages]
        keys, distinct = self.own_keys(rows), list(dict.fromkeys(tests))
        kinds, names, last = [1 << distinct.index(test) for test in tests], trees.columns(keys), len(tests) - 1
        bits = [trees.case([(test, trees.literal(1 << n))], trees.literal(0)) for n, test in enumerate(distinct)]
        mask = trees.expression(
            " + ".join(f"$b{n}" for n in range(len(bits))), **{f"b{n}": b for n, b in enumerate(bits)}
        )
        own = {**keys, "t": self.moment(rows), "kinds": mask}
        events = context.intermediate("events", rows.select(list(map(trees.named, own.values(), own))))
        is_plain = _are_exclusive(tests, rows)
        query = trees.select(_EVENTS if is_plain else _moments(kinds), keys=names, rows=events.tree)
        for step in range(1, last + 1):
            starts = [
                f"if({_fits(kinds[first : step + 1])}, {f'p{first - 1}' if first else 't'}, NULL)"
                for first in range(step + 1)
            ]
            start = starts[-1] if is_plain else f"greatest({', '.join(starts)})"
            is_needed = [f"b{step} IS NOT NULL", f"kinds & {sum(set(kinds[step + 1 :]))} > 0"]
            is_needed += [f"(b{done} IS NOT NULL AND p{done} IS NULL)" for done in range(step)]
            query = trees.select(
                f"""SELECT * FROM (
                    SELECT * EXCLUDE (start), if(t - start <= $within, start, NULL) AS b{step} FROM (
                        SELECT *, {start} AS start
                        FROM (SELECT *, max(b{step - 1}) {_EARLIER} AS p{step - 1} FROM $rows)))
                WHERE {" OR ".join(is_needed)}""",
                within=micros(self.within or 1_000 * LONGEST_SECONDS),
                keys=names,
                rows=context.intermediate(f"step{step}", query).tree,
            )
        return {"": Query(self._counts(context.intermediate("reached", query).tree, names))}

    def _counts(self, reached: exp.Table, keys: list[exp.Expr]) -> exp.Query:
        numbers = range(len(self.stages))
        return trees.select(
            f"""SELECT $names[n] AS step, counts[n] AS "count", counts[n] / nullif(counts[1], 0) AS share
            FROM (SELECT counts, unnest(range(1, {len(numbers) + 1})) AS n
                FROM (SELECT [{", ".join(f"count(b{n})" for n in numbers)}] AS counts
                    FROM (SELECT {", ".join(f"max(b{n}) AS b{n}" for n in numbers)} FROM $rows GROUP BY $keys)))
            ORDER BY n""",
            names=trees.array(trees.literal(step.name) for step in self.stages),
            rows=reached,
            keys=keys,
        )


def _are_exclusive(tests: list[exp.Expr], rows: Table) -> bool:
    """Whether each asks for another text in one column. The rows of one time can then be put in order of step."""
    pairs = [(test.this, test.expression) for test in tests if isinstance(test, exp.EQ) and test.expression.is_string]
    columns = {
        rows.schema.find(left.name) if isinstance(left, exp.Column) and not left.table else None for left, _ in pairs
    }
    is_one_text = len(columns) == 1 and all(column and column.type == TEXT for column in columns)
    return is_one_text and len({right.name for _, right in pairs}) == len(tests)


def _moments(kinds: list[int]) -> str:
    """A row for each key and time. It counts the rows that meet one condition, and lists those that meet several."""
    alone = ", ".join(f"count(*) FILTER (kinds = {kind}) AS n{kind}" for kind in dict.fromkeys(kinds))
    return f"""SELECT *, if(kinds & {kinds[0]} > 0, t, NULL) AS b0 FROM (
        SELECT $keys, t, bit_or(kinds) AS kinds, count(*) AS n, {alone},
            list(kinds) FILTER (kinds & (kinds - 1) > 0) AS several
        FROM $rows WHERE kinds > 0 AND t IS NOT NULL GROUP BY $keys, t)"""


def _fits(kinds: list[int]) -> str:
    """Whether a moment has a row for each of these steps. By Hall's theorem, every set of them needs as many rows."""
    if len(kinds) == 1:
        return f"kinds & {kinds[0]} > 0"
    needs = {kind: kinds.count(kind) for kind in kinds}
    lacking = " + ".join(f"if(s & {kind} > 0, {count} - n{kind}, 0)" for kind, count in needs.items())
    is_short = f"{lacking} > len(list_filter(several, lambda m: m & s & {sum(needs)} > 0))"
    return f"""CASE WHEN n < {len(kinds)} OR kinds & {sum(needs)} < {sum(needs)} THEN false
        WHEN coalesce(len(several), 0) = 0 THEN {" AND ".join(f"n{kind} >= {count}" for kind, count in needs.items())}
        ELSE len(list_filter(range(1, {sum(needs) + 1}), lambda s: {is_short})) = 0 END"""
