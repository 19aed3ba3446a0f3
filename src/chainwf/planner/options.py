"""What the planner is asked for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

from chainwf.core.errors import invalid
from chainwf.core.plan.engine import Capabilities
from chainwf.core.plan.host import Host
from chainwf.core.workflow.document import Workflow, contents
from chainwf.core.workflow.header import RunDefaults
from chainwf.engines.duckdb.engine import DUCKDB
from chainwf.engines.spark.capabilities import SPARK
from chainwf.planner.binding.rehearsal import Rehearsal
from chainwf.planner.ops import Plan
from chainwf.planner.passes.sampler import PreviewSampler

_MAX_PREVIEW_CHAIN = 12
_NAMING_CONNECTIONS = ("connection", "staging", "lineage")


@dataclass(frozen=True)
class PlanOptions:
    workflow: Workflow
    params: Mapping[str, object] = field(default_factory=dict)
    _: KW_ONLY
    show: Sequence[str] | None = ()
    """The results to keep; None means the ends of the workflow."""
    charts: bool = False
    """Whether the rows of every chart are kept."""
    chain: bool = True
    engine: str | None = None
    remote: str | None = None
    host: Host = field(default_factory=Host)
    stream: bool = False
    """Whether a `read` with `follow` is a stream."""
    sampler: PreviewSampler | None = None
    part: Callable[[Plan], Plan] | None = None
    """Cuts the plan down to what should run."""
    tolerates_absence: bool = False
    """Whether a file, a connection or a right that is not there yet is only a warning."""
    incremental: bool | None = None
    """None leaves it to the workflow."""
    dry_run: bool = False
    rehearsal: Rehearsal | None = None

    def __post_init__(self) -> None:
        if self.engine not in (None, DUCKDB.name, SPARK.name) or (self.remote and self.engine == DUCKDB.name):
            raise invalid("the engine is duckdb or spark, and only Spark can be remote")

    @property
    def defaults(self) -> RunDefaults:
        header = contents(self.workflow).header
        found = header.run if header and header.run else RunDefaults.model_construct()
        return found.model_copy(update=dict.fromkeys(_NAMING_CONNECTIONS)) if self.rehearsal else found

    @property
    def is_incremental(self) -> bool:
        """Only a run of a whole workflow over all its rows keeps state."""
        is_asked = self.defaults.incremental if self.incremental is None else self.incremental
        return bool(is_asked) and not (self.stream or self.sampler or self.part or self.dry_run or self.rehearsal)

    @property
    def capabilities(self) -> Capabilities:
        """Those of the engine that the run will use."""
        if self.remote:
            return SPARK
        name = self.engine or self.defaults.engine
        return SPARK if name == SPARK.name or (not name and self.defaults.connection) else DUCKDB

    @property
    def max_chain(self) -> int:
        """A preview's chains are short, so that there are stages to reuse not far before the node being edited."""
        return _MAX_PREVIEW_CHAIN if self.sampler and self.sampler.reuses else self.capabilities.max_chain

    @property
    def is_durable(self) -> bool:
        """Whether the run outlives its process. Then the ends of the workflow are always kept."""
        return False
