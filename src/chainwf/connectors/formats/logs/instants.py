"""Read the times of a log that spells them by ISO 8601."""

import pyarrow as pa

from chainwf.connectors.formats.cells.forms import Cellwork

INSTANTS = pa.timestamp("us", "UTC")
_STRICT = r"""SELECT CASE WHEN regexp_matches(x, '^\d{4}-\d\d-\d\d[T ]\d\d:\d\d') THEN TRY_CAST(x AS TIMESTAMPTZ) END
    FROM cells"""


def iso_instants(texts: pa.Array, work: Cellwork) -> pa.Array:
    """NULL for any that is no time. Arrow is the quicker, but takes all or none, and only with offsets."""
    try:
        return texts.cast(pa.timestamp("ns", "UTC")).cast(INSTANTS, safe=False)
    except pa.ArrowInvalid:
        return work.compute(_STRICT, texts).cast(INSTANTS)
