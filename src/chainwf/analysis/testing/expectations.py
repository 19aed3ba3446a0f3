"""Compare a result with the rows that a test expects. Each expected value is read in its column's type."""

import datetime
import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from itertools import groupby
from typing import Any

import pyarrow as pa

from chainwf.core.errors import counted
from chainwf.core.sql.parameters import time_zone
from chainwf.core.workflow.tree import Scalar

Record = dict[str, Any]

_MAX_SHOWN = 20
_DIGITS = {64: 9, 32: 6}


def differences(expected: Sequence[Record], actual: pa.Table, order: Sequence[object] | None, zone: str) -> list[str]:
    """Lines that say how they differ. `order` has a sorted result's keys; rows with equal keys may come either way."""
    names = list(dict.fromkeys(name for row in expected for name in row)) or actual.column_names
    types, rows = {name: actual[name].type for name in names}, actual.select(names).to_pylist()
    missing, extra = _unmatched(expected, rows, types, zone)
    if missing or extra:
        counts = f"expected {counted(len(expected), 'row')}, and got {len(rows):,}"
        return [counts, *_listed("missing   ", missing), *_listed("unexpected", extra)]
    start = 0
    for _, ties in groupby(order or (), repr):
        end = start + len(list(ties))
        missing, extra = _unmatched(expected[start:end], rows[start:end], types, zone)
        if missing:
            heading = f"the rows are right, but row {start + 1:,} is out of order"
            return [heading, *_listed("expected", missing[:1]), *_listed("got     ", extra[:1])]
        start = end
    return []


def _unmatched(
    expected: Sequence[Record], rows: Sequence[Record], types: dict[str, pa.DataType], zone: str
) -> tuple[list[Record], list[Record]]:
    """The expected rows that name the most columns choose first."""

    def key(row: Record, names: Sequence[str]) -> object:
        return tuple(comparable(row[name], types[name], zone) for name in names)

    missing, left = [], list(rows)
    for names in sorted({tuple(sorted(row)) for row in expected}, key=lambda names: (-len(names), names)):
        wanted = [row for row in expected if tuple(sorted(row)) == names]
        have, need = (Counter(key(row, names) for row in some) for some in (left, wanted))
        missing += [row for row in wanted if not _take(have, key(row, names))]
        left = [row for row in left if not _take(need, key(row, names))]
    return missing, left


def _take(counts: Counter[object], key: object) -> bool:
    counts[key] -= 1
    return counts[key] >= 0


def comparable(value: Any, type: pa.DataType, zone: str) -> object:
    """Equal for equal values. Floating-point numbers are rounded, since sums depend on the order of their terms."""
    if value is None or (isinstance(value, Scalar) and value.is_null):
        return None
    if isinstance(value, dict) and pa.types.is_struct(type):
        fields = {field.name: comparable(value.get(field.name), field.type, zone) for field in type}
        return tuple(fields.values()), frozenset(value.keys() - fields.keys())
    if isinstance(value, list) and hasattr(type, "value_type"):
        return tuple(comparable(item, type.value_type, zone) for item in value)
    with suppress(ValueError, InvalidOperation, OverflowError):
        return _of_single(value, type, zone)
    return "unfit", str(value)


def _of_single(value: Any, type: pa.DataType, zone: str) -> object:
    text = str(value)
    if pa.types.is_floating(type):
        number = float(text.replace(".inf", "inf").replace(".nan", "nan"))
        return "nan" if math.isnan(number) else float(f"{number:.{_DIGITS[type.bit_width]}g}")
    if pa.types.is_integer(type) or pa.types.is_decimal(type):
        return Decimal(text)
    if pa.types.is_timestamp(type) or pa.types.is_date(type):
        moment = datetime.datetime.fromisoformat(text)
        is_zoned = pa.types.is_timestamp(type) and type.tz
        return moment.replace(tzinfo=moment.tzinfo or time_zone(zone)).timestamp() if is_zoned else moment
    if pa.types.is_time(type):
        return datetime.time.fromisoformat(text)
    return text.lower() if pa.types.is_boolean(type) else text


def _listed(label: str, rows: Sequence[Record]) -> Iterator[str]:
    yield from (f"{label}  {shown(row)}" for row in rows[:_MAX_SHOWN])
    if len(rows) > _MAX_SHOWN:
        yield f"{label}  and {len(rows) - _MAX_SHOWN:,} more"


def shown(value: Any) -> str:
    """As it would be written in a test."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {shown(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(shown, value))}]"
    if isinstance(value, Scalar) and not value.style:
        return "null" if value.is_null else str(value)
    return json.dumps(value, ensure_ascii=False) if value is None or isinstance(value, str | bool) else str(value)
