"""The server's own log, as text or as a JSON object on each line."""

import logging
import traceback
from contextvars import ContextVar
from typing import Literal

import orjson

from chainwf.core.errors import storable
from chainwf.service.metadata.tables import stamp

LogStyle = Literal["text", "json"]

REQUEST = ContextVar[str | None]("request", default=None)
RUN = ContextVar[str | None]("run", default=None)


def start(style: LogStyle) -> None:
    """As text it has only what went wrong. As JSON it also has each request, and each run's start and end."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLine() if style == "json" else logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[handler])
    if style == "json":
        logging.captureWarnings(True)
        logging.getLogger("chainwf").setLevel(logging.INFO)


class _JsonLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": stamp(record.created),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
        }
        line |= {"request_id": REQUEST.get(), "run_id": RUN.get(), **getattr(record, "facts", {})}
        if record.exc_info:
            line["traceback"] = "".join(traceback.format_exception(*record.exc_info))
        return orjson.dumps(
            {n: storable(v) if isinstance(v, str) else v for n, v in line.items() if v is not None}
        ).decode()
