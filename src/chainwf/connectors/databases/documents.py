"""The types of MongoDB's values: the narrowest that holds all of a field's, and its values in that type."""

import datetime
from typing import Any

from bson import Decimal128, ObjectId, json_util

from chainwf.plan.schema import INSTANT, TEXT, folded

Shape = Any
"""None, a type's name, a decimal's digits before and after the point, a list of one shape, or shapes by field."""

MIXED = "mixed"
_LONG = "long"
_MOST_FIELDS = 200
_PLAIN = {bool: "BOOLEAN", float: "DOUBLE", str: TEXT, ObjectId: TEXT, bytes: "BLOB", datetime.datetime: INSTANT}


def widened(shape: Shape, value: Any) -> Shape:
    if value is None or shape == MIXED:
        return shape
    if isinstance(value, dict) and (shape is None or isinstance(shape, dict)):
        fields = dict(shape or {})
        fields |= {name: widened(fields.get(name), item) for name, item in value.items()}
        return (
            fields
            if len(fields) <= _MOST_FIELDS and len(set(map(folded, fields))) == len(fields) and "" not in fields
            else MIXED
        )
    if isinstance(value, list) and (shape is None or isinstance(shape, list)):
        (item,) = shape or [None]
        for one in value:
            item = widened(item, one)
        return [item]
    own = _scalar(value)
    if shape is None or shape == own:
        return own
    if {str(shape), str(own)} in ({"BIGINT", _LONG}, {"BIGINT", "DOUBLE"}):
        return own if shape == "BIGINT" else shape
    digits = [(19, 0) if one in ("BIGINT", _LONG) else one for one in (shape, own)]
    if all(isinstance(one, tuple) for one in digits):
        whole, scale = map(max, *digits)
        return (whole, scale) if whole + scale <= 38 else MIXED
    return MIXED


def _scalar(value: Any) -> Shape:
    if isinstance(value, int) and not isinstance(value, bool):
        return "BIGINT" if abs(value) < 2**53 else _LONG
    if isinstance(value, Decimal128) and (number := value.to_decimal()).is_finite():
        whole, scale = max(number.adjusted() + 1, 19), max(0, -int(number.as_tuple().exponent))
        return (whole, scale) if whole + scale <= 38 else MIXED
    return _PLAIN.get(type(value), MIXED)


def type_of(shape: Shape) -> str:
    if isinstance(shape, dict) and shape:
        return f"STRUCT({', '.join(f'{_quoted(name)} {type_of(item)}' for name, item in shape.items())})"
    if isinstance(shape, list):
        return f"{type_of(shape[0])}[]"
    if isinstance(shape, tuple):
        return f"DECIMAL(38,{shape[1]})"
    return "BIGINT" if shape == _LONG else TEXT if not shape or shape == MIXED else str(shape)


def conformed(value: Any, shape: Shape) -> Any:
    """Values of mixed types become text, as MongoDB's extended JSON unless they are text already."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, ObjectId):
        return str(value)
    if shape == MIXED or shape == {}:
        return json_util.dumps(value, ensure_ascii=False)
    if isinstance(shape, dict):
        return {name: conformed(value.get(name), item) for name, item in shape.items()}
    if isinstance(shape, list):
        return [conformed(item, shape[0]) for item in value]
    return value.to_decimal() if isinstance(value, Decimal128) else value


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
