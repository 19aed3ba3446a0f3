"""The top-level keys of a workflow file."""

import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from chainwf.core.workflow.cron import checked
from chainwf.core.workflow.settings import ColumnName, Duration, MailAddress, Many, Settings, Size, TimeZone
from chainwf.core.workflow.tree import Scalar

FORMAT_VERSION = 1

ParameterType = Literal["text", "integer", "number", "boolean", "date", "timestamp", "path"]

_TRIGGER_KINDS = ("cron", "every", "after", "files")
_LONGEST_INTERVAL = 366 * 86_400
_TYPES: dict[type, ParameterType] = {
    bool: "boolean",
    int: "integer",
    float: "number",
    datetime.date: "date",
    datetime.datetime: "timestamp",
}


class Parameter(Settings):
    """A value that a run can be given. With no `default`, `expression` or `sample`, it must be."""

    model_config = ConfigDict(json_schema_extra={"shorthand": "default"})

    type: ParameterType = Field("text", description="By default, the type of `default`.")
    default: str | None = Field(None, description="The value when a run gives none.")
    expression: str | None = Field(None, description="SQL that computes it; it may use other parameters.")
    sample: str | None = Field(
        None, min_length=1, description="A path to sample data. All samples are left out once one is replaced."
    )
    description: str = Field("", description="What it is for.")

    @model_validator(mode="before")
    @classmethod
    def _typed_by_default(cls, given: Any) -> Any:
        if isinstance(given, list):
            raise ValueError("a parameter holds one value, not a list")
        given = {"default": given} if isinstance(given, Scalar) else given
        if isinstance(given, dict) and "type" not in given:
            if "sample" in given:
                return {**given, "type": "path"}
            if "expression" in given:
                raise ValueError("a parameter with an expression needs a type")
            if isinstance(default := given.get("default"), Scalar):
                return {**given, "type": _TYPES.get(type(default.value), "text")}
        return given

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.default is not None and self.expression is not None:
            raise ValueError("give a default or an expression, not both")
        if self.sample and (self.type != "path" or self.expression is not None):
            raise ValueError("a sample is for a parameter of the type path, with no expression")
        return self


class RunDefaults(Settings):
    """How to run, unless the command line says otherwise."""

    engine: Literal["duckdb", "spark"] | None = Field(
        None, description="By default `duckdb`, or `spark` if there is a `connection`."
    )
    memory: Size | None = Field(None, description="The most that the run takes, such as `2GB`.")
    connection: str | None = Field(
        None, description="Names a Spark Connect address.", json_schema_extra={"format": "connection"}
    )
    staging: str | None = Field(
        None,
        min_length=1,
        description="A connection or a URL in S3 or HDFS, for a cluster's stored stages and a stream's state.",
        json_schema_extra={"format": "connection"},
    )
    lineage: str | None = Field(
        None, description="Names where OpenLineage events go.", json_schema_extra={"format": "connection"}
    )
    spark_conf: dict[str, str] = Field({}, description="Spark's own settings.")
    incremental: bool | Literal["required"] = Field(
        False, description="Read only what has changed. With `required`, a node that cannot is an error."
    )


class Predecessors(Settings):
    """Other workflows, whose end starts this one."""

    workflows: Many[str] = Field(min_length=1, description="Their names.")
    state: Literal["succeeded", "failed"] = Field(
        "succeeded", description="`succeeded` waits for all of them; for `failed`, one is enough."
    )


class Trigger(Settings):
    """When a scheduler starts the workflow. `chainwf run` ignores it."""

    cron: Annotated[str, AfterValidator(checked)] | None = Field(
        None, description="A cron expression, in the workflow's time zone."
    )
    every: Duration | None = Field(None, description="An interval.")
    after: Predecessors | None = Field(None, description="When other workflows end.")
    files: str | None = Field(None, min_length=1, description="When files that match this glob arrive.")
    file_param: str | None = Field(
        None, description="With `files`: run once for each, with its path as this parameter."
    )
    params: dict[str, str] = Field({}, description="Values for the workflow's parameters.")
    missed: Literal["latest", "all", "skip"] = Field(
        "latest", description="Which times to make up for when no server was running."
    )
    overlap: Literal["queue", "skip", "allow"] = Field(
        "queue", description="What to do while an earlier run of the workflow has not ended."
    )

    @property
    def kind(self) -> str:
        return next(kind for kind in _TRIGGER_KINDS if getattr(self, kind) is not None)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in _TRIGGER_KINDS) != 1:
            raise ValueError("a trigger is one of cron, every, after and files")
        if self.file_param and not self.files:
            raise ValueError("file_param needs files")
        if self.every is not None and not 1 <= self.every <= _LONGEST_INTERVAL:
            raise ValueError("every is from 1s to 366d")
        return self


class FailureNotice(Settings):
    """Where to tell of a run that failed."""

    connection: str = Field(description="Names a webhook or a mail server.", json_schema_extra={"format": "connection"})
    to: Many[MailAddress] = Field((), max_length=100, description="For e-mail: the addresses.")
    subject: str = Field("", description="For e-mail.")


class SuccessMail(FailureNotice):
    """An e-mail at the end of a batch run that succeeded."""

    connection: str = Field(description="Names a mail server.", json_schema_extra={"format": "connection"})
    message: str = Field("", description="Its text.")
    report: bool = Field(False, description="Attach the charts, as one HTML file.")
    attach: Many[str] = Field((), description="The `write` nodes whose files are attached, up to 15 MiB in all.")


class Dashboard(Settings):
    """How a dashboard shows the workflow's charts."""

    filters: Many[ColumnName] = Field((), description="Columns by which to filter every chart whose input has them.")
    refresh: Duration | None = Field(None, description="How often it reloads.")


def _known_version(given: object) -> int:
    if given != str(FORMAT_VERSION):
        raise ValueError(f"this chainwf reads version {FORMAT_VERSION}, not {given}; a newer one may")
    return FORMAT_VERSION


class Header(Settings):
    """A chainwf workflow."""

    version: Annotated[Literal[1], BeforeValidator(_known_version)] = Field(
        1, description="The version of the file format."
    )
    name: str | None = Field(None, description="By default, the file's name.")
    description: str = Field("", description="What the workflow does.")
    timezone: TimeZone = Field("UTC", description="Instants are shown, and cut into days, in this zone.")
    params: dict[str, Parameter] = Field({}, description="Parameters, by name.")
    triggers: tuple[Trigger, ...] = Field((), max_length=100, description="When a scheduler starts the workflow.")
    on_failure: FailureNotice | None = Field(None, description="Post a notice when a run fails.")
    on_success: SuccessMail | None = Field(None, description="Mail the report and outputs when a run succeeds.")
    run: RunDefaults | None = Field(None, description="Defaults for a run.")
    dashboard: Dashboard | None = Field(None, description="Settings of the workflow's dashboard.")
    nodes: dict[str, Any] = Field(min_length=1, description="The nodes, by name, in any order.")
    layout: dict[str, Any] = Field({}, description="Where an editor draws each node.")
