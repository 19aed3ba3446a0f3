"""The columns of the formats that have fixed ones."""

from chainwf.core.plan.schema import INSTANT, INTEGER, NUMBER, TEXT, Column, Schema


def _schema(names: str, **types: str) -> Schema:
    return Schema.of(Column(name, types.get(name, TEXT)) for name in names.split())


APACHE = _schema(
    "client user time request method path protocol status bytes referrer agent",
    time=INSTANT,
    status=INTEGER,
    bytes=INTEGER,
)
SYSLOG = _schema("time host program pid facility severity message", time=INSTANT, pid=INTEGER)
CONTAINER = _schema("time stream message", time=INSTANT)
DNS = _schema(
    "time client query qtype rcode answers ttl rtt length",
    time=INSTANT,
    answers=f"{TEXT}[]",
    ttl=INTEGER,
    rtt=NUMBER,
    length=INTEGER,
)
FLOWS = _schema(
    "start end source target source_port target_port protocol packets bytes tcp_flags",
    **dict.fromkeys(("start", "end"), INSTANT),
    **dict.fromkeys(("source_port", "target_port", "protocol", "packets", "bytes", "tcp_flags"), INTEGER),
)
