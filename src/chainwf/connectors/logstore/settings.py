"""How a log is kept and routed."""

import re
from collections.abc import Callable
from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from chainwf.core.errors import NodeError, excerpt
from chainwf.core.workflow.settings import Many, Settings, byte_count, seconds, zone_named

ARCHIVE = "archive"
LOG_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}")
USUAL_TIMES = ("time", "timestamp", "@timestamp", "ts", "date")


def require_log_name(name: str) -> None:
    if not LOG_NAME.fullmatch(name):
        hint = "use up to 100 letters, digits, '_', '.' and '-'"
        raise NodeError(f"{excerpt(name)} is no name for a log", hint, setting="log")


def _checked(test: Callable[[str], object]) -> AfterValidator:
    return AfterValidator(lambda text: (test(text), text)[1])


Name = Annotated[str, Field(min_length=1, max_length=200)]
Span = Annotated[str, _checked(seconds)]


class Rule(Settings):
    """Every rule whose condition is true applies to a record."""

    when: str = Field("true", max_length=10_000, description="SQL over the record's fields.")
    to: Name = Field(ARCHIVE, description="`archive`, a connection, or any other name for a real-time table.")
    keys: Many[Name] = Field((), max_length=16, description="The fields for which only the latest record is kept.")
    until: str | None = Field(
        None,
        max_length=10_000,
        description="For a real-time table: SQL, true of a record that removes its keys.",
    )
    table: Name | None = Field(
        None, description="In a connection: the table, index or topic; by default the log's name."
    )
    category: Name | None = Field(None, description="Is put in the record's field `_category`.")

    @model_validator(mode="after")
    def _keys_have_a_use(self) -> Self:
        if self.to == ARCHIVE and (self.keys or self.table):
            raise ValueError("the archive keeps every record, so it has no use for 'keys' or 'table'")
        return self


class LogSettings(Settings):
    model_config = ConfigDict(defer_build=False)  # FastAPI warns of a request body that is built late.

    time: Name | None = Field(
        None, description=f"The field with a record's time; by default the first of {', '.join(USUAL_TIMES)}."
    )
    timezone: Annotated[str, AfterValidator(zone_named)] = Field("UTC", description="Of times with no offset.")
    retention: Span | None = Field(None, description="Days that are older are removed, such as `90d`.")
    rules: tuple[Rule, ...] = Field((), max_length=100, description="A record that matches none is archived.")
    chunk: Annotated[str, _checked(byte_count)] = Field(
        "32MB", description="The buffer goes to the archive at this size."
    )
    flush: Span = Field("1m", description="Or when its oldest record has waited so long.")
    archive: Name | None = Field(
        None, description="An S3 or HDFS connection that holds the archive; by default it is local."
    )
