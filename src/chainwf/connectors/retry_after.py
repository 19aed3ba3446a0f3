"""How long a busy web server asks to be left alone."""

import calendar
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

BUSY_STATUSES = (429, 503)
MIN_RETRY_SECONDS = 0.5
MAX_RETRY_SECONDS = 86_400


def seconds_asked(headers: Mapping[str, str]) -> float | None:
    """A date counts from the reply's own, since the two clocks may differ."""
    given = headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", given):
        seconds = float(given)
    elif (until := _instant(given)) is not None:
        seconds = until - (_instant(headers.get("date", "")) or time.time())
    else:
        return None
    return min(max(seconds, MIN_RETRY_SECONDS), MAX_RETRY_SECONDS)


def _instant(text: str) -> float | None:
    try:
        return calendar.timegm(parsedate_to_datetime(text).utctimetuple())
    except (ValueError, OverflowError):
        return None
