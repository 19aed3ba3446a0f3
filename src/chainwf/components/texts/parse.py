"""Read a column of text as `read` reads the lines of a file."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Literal, Self, cast

from pydantic import Field, model_validator

from chainwf.components.base import PROBE, Context
from chainwf.components.io.origins import sql_type
from chainwf.components.io.read_settings import ColumnType, LogFormatText
from chainwf.components.texts.additions import TEXTS, Finder, FromText
from chainwf.connectors.files.sources import without_files
from chainwf.connectors.formats import registry
from chainwf.connectors.formats.options import Declared, ReadOptions
from chainwf.core.errors import NodeError, counted, excerpt
from chainwf.core.plan.engine import BatchFunction
from chainwf.core.plan.relations import Rows
from chainwf.core.plan.schema import INTEGER, TEXT, UNTYPED, Column, Schema, folded, unused_name
from chainwf.core.plan.steps import BatchMap, Outcome, Probe, Query, Step, Steps
from chainwf.core.plan.table import Table
from chainwf.core.sql import trees
from chainwf.core.workflow.settings import ColumnName, Invalid, Many, TimeZone

if TYPE_CHECKING:
    import pyarrow as pa

    from chainwf.connectors.formats.column_lines import ColumnLines

LineFormat = Literal["jsonl", "logfmt", "cef", "apache", "syslog", "container", "bind", "unbound", "dnsmasq", "text"]

_EVIDENCE = Schema.of([Column("place", INTEGER), Column("name", TEXT), Column("guess", INTEGER), Column("cells", TEXT)])
_OWN = ("pattern", "log_format", "year", "nulls", "date_format", "decimal")
_REASON = "#reason"


class Parse(FromText):
    """Add the fields that are found in a column of text, with the types that `read` would give them.

    A NULL or blank text gives NULL fields. One that cannot be read stops the run, or leaves by the port `rejects` with
    a column `reason`. In a stream, list the fields of `jsonl`, `logfmt`, `cef` and a `pattern` under `types`.
    """

    format: LineFormat | None = Field(None, description="A format of lines.")
    pattern: str | None = Field(None, min_length=1, description="A regular expression with named groups.")
    log_format: LogFormatText | None = Field(None, description="For `apache`: the server's own format.")
    types: dict[ColumnName, ColumnType] = Field({}, description="Types for fields; the others are inferred.")
    nulls: Many[str] = Field((), description="Texts that mean a missing value, in any field.")
    date_format: str | None = Field(None, description="How dates are written, such as `%d/%m/%Y`.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    timezone: TimeZone | None = Field(None, description="Of times with no offset; by default the workflow's.")
    year: int | None = Field(
        None, ge=1900, le=9999, description="Of times without one; by default, the last 12 months."
    )
    on_bad_rows: Literal["fail", "reject"] = Field(
        "fail", description="What to do with unreadable texts. A stream's default is `reject`."
    )

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self._format == "text") != bool(self.pattern):
            raise Invalid("needs either 'format' or 'pattern'", missing="" if self.format else "format")
        if unused := [name for name in _OWN if getattr(self, name) and not registry.applies(name, self._format)]:
            raise Invalid(f"the format {self._format} has no use for {unused[0]}")
        return self

    @property
    def _format(self) -> str:
        return self.format or ("apache" if self.log_format else "text")

    def ports(self) -> tuple[str, ...]:
        return ("", "rejects")

    def bad_row_policy(self, in_stream: bool = False) -> Literal["fail", "reject"]:
        return "reject" if in_stream and "on_bad_rows" not in self.model_fields_set else self.on_bad_rows

    def steps(self, context: Context) -> Steps:
        from chainwf.connectors.formats.column_lines import ColumnLines

        rows, options = context.table(self.input), self._options(context)
        is_streamed = context.pins is not None and any(node.follows() for _, node in context.upstream())
        lines, steps = partial(ColumnLines, options, context.embedded), dict[str, Step]()
        if self._needs_survey(lines(), options, is_streamed, context):
            texts = context.intermediate("surveyed", rows.select([trees.named(self.text_in(rows), TEXTS)]))
            survey = BatchMap(texts, partial(_surveyor, lines), _EVIDENCE, _EVIDENCE, repr(options))
            found = context.intermediate("evidence", survey).tree
            query = trees.select("SELECT name, guess, cells FROM $found ORDER BY place, name, cells", found=found)
            steps[PROBE] = Probe(query, Outcome)
            if context.outcome is None:
                return steps
            lines = partial(ColumnLines, options, context.embedded, cast(Rows, context.outcome.value))
        return {**steps, **self._parsed(context, rows, lines, self.bad_row_policy(is_streamed))}

    def _options(self, context: Context) -> ReadOptions:
        types = {name: Declared(sql_type(t.type, context, name), t.format, t.nulls) for name, t in self.types.items()}
        own = {name: getattr(self, name) for name in _OWN}
        return ReadOptions(self._format, types=types, timezone=self.timezone or context.timezone, **own)

    def _needs_survey(self, lines: ColumnLines, options: ReadOptions, is_streamed: bool, context: Context) -> bool:
        untyped = [column.name for column in without_files(options) if column.type == UNTYPED]
        if not is_streamed:
            return bool(untyped) or lines.is_open_ended
        if lines.is_open_ended and not self.types:
            hint = "such as  types: {level: text, status: bigint}"
            raise NodeError(
                "a stream must know the fields before it starts: list them under 'types'", hint, setting="format"
            )
        if untyped:
            context.warn(
                NodeError(f"in a stream, '{untyped[0]}' is text", "give its type under 'types'", setting="column")
            )
        return False

    def _parsed(self, context: Context, rows: Table, lines: Callable[[], ColumnLines], policy: str) -> Steps:
        fields = lines().schema()
        wanted = Schema.of([*fields, Column(_REASON, TEXT)])
        load = partial(_finder, lines, fields.names, policy == "fail")
        found, (*values, reason) = self.found(context, wanted, load, repr((lines().fingerprint, policy)))
        good = self.with_fields(context, found, dict(zip(fields.names, values, strict=True)))
        bad = found.instead_of_added(rows, {unused_name("reason", rows.names): reason.copy()})
        bad = bad.where(trees.expression("$x IS NOT NULL", x=reason.copy()))
        if policy == "fail":
            return {"": Query(good), "rejects": Query(bad)}
        good = good.where(trees.expression("$x IS NULL", x=reason.copy()))
        counting = context.intermediate("count", trees.select("SELECT 1 AS n FROM $bad", bad=bad.copy()))
        probe = Probe(
            trees.select("SELECT count(*) FROM $bad", bad=counting.tree),
            partial(_counted, context.outcome and context.outcome.value),
            divisible=True,
        )
        return {"#rejected": probe, "": Query(good), "rejects": Query(bad)}


def _counted(surveyed: object, found: Rows) -> Outcome:
    """A node has one outcome, so it hands on what the survey found."""
    return Outcome(surveyed, f"{counted(cast(int, found[0][0]), 'row')} rejected" if found[0][0] else None)


def _surveyor(make: Callable[[], ColumnLines]) -> BatchFunction:
    import pyarrow as pa

    lines = make()
    types = pa.schema({c.name: pa.int64() if c.type == INTEGER else pa.string() for c in _EVIDENCE})

    def evidence(batch: pa.RecordBatch) -> pa.Table:
        found = [dict(zip(types.names, one, strict=True)) for one in lines.survey(batch[TEXTS])]
        return pa.Table.from_pylist(found, types)

    return evidence


def _finder(make: Callable[[], ColumnLines], names: list[str], is_strict: bool) -> Finder:
    import pyarrow as pa

    lines = make()

    def find(texts: pa.Array) -> list[pa.Array]:
        fields, reasons = lines.fields(texts)
        if is_strict and reasons.null_count < len(reasons):
            text = excerpt(texts.filter(reasons.is_valid())[0].as_py(), 160)
            hint = f"{text}\nto set bad rows aside and go on, use  on_bad_rows: reject"
            raise NodeError(reasons.drop_null()[0].as_py(), hint, setting="column")
        return [*(fields.get(folded(name), pa.nulls(len(texts))) for name in names), reasons]

    return find
