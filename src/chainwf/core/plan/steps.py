"""What a component can say that it does. Each port of a node has one step."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlglot import exp

from chainwf.core.plan.engine import BatchFunction
from chainwf.core.plan.procedure_context import ProcedureContext
from chainwf.core.plan.relations import Rows, Stored
from chainwf.core.plan.schema import Schema
from chainwf.core.plan.sink import Sink
from chainwf.core.plan.source import Source
from chainwf.core.plan.streams import Timing
from chainwf.core.plan.table import Signature, Table
from chainwf.core.workflow.tree import Map


@dataclass(frozen=True)
class Scan:
    source: Source
    model: Signature | None = None


@dataclass(frozen=True)
class Query:
    """A SELECT over inputs. With `one_to_one`, its joins keep each row of the first table once."""

    tree: exp.Query
    one_to_one: bool = False
    timing: Timing | None = None


@dataclass(frozen=True)
class Pass:
    """Hands a table on, or just succeeds. With `when`, only if the node's probe gave that outcome."""

    table: Table | None = None
    when: str | None = None


@dataclass(frozen=True)
class Deliver:
    table: Table
    sink: Sink


@dataclass(frozen=True)
class Outcome:
    """What a probe found: a `value` for planning or for a `Pass`, and a `note` and warnings for the user."""

    value: object = None
    note: str | None = None
    remarks: Sequence[str] = ()


@dataclass(frozen=True)
class Probe:
    """A query with a small result, which `judge` must accept before the node's ports open.

    If it is `divisible`, a stream may judge each batch alone.
    """

    tree: exp.Query
    judge: Callable[[Rows], Outcome]
    divisible: bool = False


@dataclass(frozen=True)
class BatchMap:
    """A function of each batch. `load` gives it, so that planning runs none of a user's code.

    `expected` is its schema, if that can be told before it runs; `types` casts some of its columns.
    """

    table: Table
    load: Callable[[], BatchFunction]
    types: Schema
    expected: Schema | None
    fingerprint: str | None


@dataclass(frozen=True)
class Procedure:
    """Code that drives the engine. `run` is given the stored rows of `tree`, and stores its result.

    If it `keeps_order`, it hands on the hidden column of sorted rows. A small result may have a `judge`.
    """

    tree: exp.Query
    run: Callable[[ProcedureContext, Stored], Stored]
    schema: Schema
    fingerprint: str
    judge: Callable[[Rows], Outcome] | None = None
    model: Signature | None = None
    keeps_order: bool = False
    choose: Callable[[float, int, bool], object] | None = None
    """The form that it would take, given its rows, its memory and whether the engine is distributed."""
    timing: Timing | None = None
    """How a stream does the same, if it can."""


@dataclass(frozen=True)
class DeferredScan:
    """Rows that follow from the value of the node's outcome. `schema` is None if their columns do too."""

    schema: Schema | None
    source: Callable[[Any], Source]


Step = Scan | Query | Pass | Deliver | Probe | BatchMap | Procedure | DeferredScan
Steps = Mapping[str, Step]
"""By port. The public ports wait for the node's internal ('#name') probes and deliveries."""


@dataclass(frozen=True)
class Inline:
    """Nodes that take a node's place. They may read its inputs, by the names that it has for them."""

    nodes: Map
    output: str


@dataclass(frozen=True)
class Expand:
    """Another workflow, once for each set of arguments. The result is the union of its `output`.

    With a `probe`, the outcome is a list of rows, each a value for every name in `varying`.
    """

    workflow: Path
    output: str | None
    arguments: Mapping[str, object]
    varying: Sequence[str] = ()
    probe: Probe | None = None
    input: Table | None = None
