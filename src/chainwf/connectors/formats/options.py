"""The settings of a read, as the connectors take them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

MAX_COLUMNS = 10_000
NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "none": "\x1f"}


@dataclass(frozen=True)
class Declared:
    """A column's type, as the engine spells it, and how its values are written."""

    type: str
    format: str | None = None
    nulls: tuple[str, ...] = ()
    structure: str | None = None
    """For nested JSON that was inferred, its shape."""


@dataclass(frozen=True)
class ReadOptions:
    """None means: detect it."""

    format: str
    names: tuple[str, ...] = ()
    types: Mapping[str, Declared] = field(default_factory=dict)
    header: int | None = None
    skip: int | None = None
    skip_footer: int | None = None
    delimiter: str | None = None
    quote: str = '"'
    trim: bool = True
    encoding: str = "utf-8"
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None
    nulls: tuple[str, ...] = ()
    sheet: str | None = None
    pattern: str | None = None
    timezone: str = "UTC"
    has_own_timezone: bool = False
    """Whether `timezone` is the node's, and so may differ from the zone in which the workflow reads clock times."""
    year: int | None = None
    file_column: str | None = None
    reject: bool = False
    log_format: str | None = None
    multiline: str | None = None
    records: str | None = None
