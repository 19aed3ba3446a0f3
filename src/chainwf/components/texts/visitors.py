"""What a request tells of its visitor: the program, and the place."""

from __future__ import annotations

import io
import ipaddress
import re
from contextlib import suppress
from functools import cache, lru_cache, partial
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote_plus

from pydantic import Field

from chainwf.components.base import Context
from chainwf.components.fields import FilePath
from chainwf.components.texts.additions import Finder, FromText, for_each_distinct
from chainwf.connectors.files import paths
from chainwf.connectors.formats.data_file import fingerprint
from chainwf.core.errors import NodeError
from chainwf.core.plan.schema import BOOLEAN, INTEGER, NUMBER, TEXT, Column, Schema
from chainwf.core.plan.steps import Query, Steps

_AGENT = Schema.of(
    [*(Column(name, TEXT) for name in ("browser", "browser_version", "os", "device")), Column("is_bot", BOOLEAN)]
)
_LONGEST_AGENT = 1_000
_TOOLS = re.compile(
    r"(?i)^(curl|wget|python|java|go-http|libwww|apache-http|scrapy|ruby|php|guzzle|axios|node)|headless"
)
_PLACES = {
    Column("country", TEXT): ("country.iso_code", "country_code", "country"),
    Column("city", TEXT): ("city.names.en", "city"),
    Column("latitude", NUMBER): ("location.latitude", "latitude", "lat"),
    Column("longitude", NUMBER): ("location.longitude", "longitude", "lng"),
    Column("asn", INTEGER): ("autonomous_system_number", "traits.autonomous_system_number", "asn"),
    Column("organization", TEXT): (
        "autonomous_system_organization",
        "traits.autonomous_system_organization",
        "organization",
        "as_name",
    ),
}
"""Where the files of MaxMind, DB-IP and IPinfo have each."""
_SAMPLED_NETWORKS = 2_000
_PORT = re.compile(r"\[(.*)\](?::\d+)?|([\d.]+):\d+")


class UserAgent(FromText):
    """Add `browser`, `browser_version`, `os`, `device` and `is_bot`, from a `User-Agent` header.

    The names are the ua-parser project's, or NULL where it has none. Crawlers and tools such as curl are bots.
    """

    def steps(self, context: Context) -> Steps:
        found, values = self.found(context, _AGENT, _agents, f"user_agent {metadata.version('ua-parser-builtins')}")
        return {"": Query(self.with_fields(context, found, dict(zip(_AGENT.names, values, strict=True))))}


@cache
def _agents() -> Finder:
    import ua_parser

    @lru_cache(50_000)
    def fields(text: str) -> list[object]:
        if text.strip() in ("", "-"):
            return [None] * len(_AGENT)
        # IIS writes a plus for each space, and CloudFront %20.
        found = ua_parser.parse((text if " " in text else unquote_plus(text))[:_LONGEST_AGENT])
        program = found.user_agent
        version = program and ".".join(filter(None, (program.major, program.minor, program.patch)))
        names = [part.family if part and part.family != "Other" else None for part in (program, found.os, found.device)]
        return [names[0], version or None, *names[1:], names[2] == "Spider" or bool(_TOOLS.search(text))]

    return for_each_distinct(fields, len(_AGENT))


class Geoip(FromText):
    """Add what a `.mmdb` file has of `country`, `city`, `latitude`, `longitude`, `asn` and `organization`.

    `country` is a code such as `DE`. All are NULL for an address that the file lacks, and for text that is no address.
    """

    path: FilePath = Field(description="Your own file, from MaxMind, DB-IP or IPinfo.")

    def steps(self, context: Context) -> Steps:
        file = paths.locate(self.path, context.folder)[0]
        fields = context.keep(partial(_fields_in, file.path, file.label))
        found, values = self.found(context, fields, _PlaceFinder(file.path, fields), fingerprint([file]))
        return {"": Query(self.with_fields(context, found, dict(zip(fields.names, values, strict=True))))}


def _fields_in(path: Path, label: str) -> Schema:
    import maxminddb

    try:
        with maxminddb.open_database(path) as reader:
            kind = reader.metadata().database_type.lower()
            records = [record for _, record in islice(reader, _SAMPLED_NETWORKS)]
    except (maxminddb.InvalidDatabaseError, OSError, ValueError, TypeError):
        hint = "a download that ends in .tar.gz must be unpacked first"
        raise NodeError(f"{label} is not a whole MaxMind DB file", hint, setting="path") from None
    implied = (
        ("country", "city", "latitude", "longitude") if "city" in kind and len(records) == _SAMPLED_NETWORKS else ()
    )
    fields = [c for c in _PLACES if c.name in implied or any(_value(record, c) is not None for record in records)]
    if not fields:
        raise NodeError(f"{label} has neither places nor networks' owners", setting="path")
    return Schema.of(fields)


def _value(record: Any, column: Column) -> object:
    for place in _PLACES[column]:
        value = record
        for key in place.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if isinstance(value, str | int | float) and value != "":
            with suppress(ValueError):
                return (
                    int(str(value).removeprefix("AS"))
                    if column.type == INTEGER
                    else float(value)
                    if column.type == NUMBER
                    else str(value)
                )
    return None


class _PlaceFinder:
    """When it is sent to another machine, the file goes with it."""

    def __init__(self, file: Path | bytes, fields: Schema) -> None:
        self._file, self._fields = file, fields

    def __reduce__(self) -> tuple[object, ...]:
        return _PlaceFinder, (self._file.read_bytes() if isinstance(self._file, Path) else self._file, self._fields)

    def __call__(self) -> Finder:
        import maxminddb

        is_sent = isinstance(self._file, bytes)
        given: Any = io.BytesIO(self._file) if isinstance(self._file, bytes) else self._file
        reader = maxminddb.open_database(given, maxminddb.MODE_FD if is_sent else maxminddb.MODE_AUTO)

        @lru_cache(100_000)
        def fields(text: str) -> list[object]:
            address, record = _PORT.fullmatch(text.strip()), None
            with suppress(ValueError):
                record = reader.get(str(ipaddress.ip_address(address[1] or address[2] if address else text.strip())))
            return [_value(record, column) for column in self._fields]

        return for_each_distinct(fields, len(self._fields))
