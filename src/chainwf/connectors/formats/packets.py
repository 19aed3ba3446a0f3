"""The packets of a pcap or pcapng file."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import dpkt
import pyarrow as pa

from chainwf.connectors.formats.data_file import DataFile
from chainwf.connectors.formats.decoding.decoder import LineError

DAMAGED = "the capture is cut off or damaged here"
_PCAPNG = b"\n\r\r\n"
_SIGNATURES = (_PCAPNG, b"\xd4\xc3\xb2\xa1", b"\xa1\xb2\xc3\xd4", b"\x4d\x3c\xb2\xa1", b"\xa1\xb2\x3c\x4d")
_LINKS: dict[int, Callable[[bytes], Any]] = {
    1: lambda frame: dpkt.ethernet.Ethernet(frame).data,
    113: lambda frame: dpkt.sll.SLL(frame).data,
    276: lambda frame: dpkt.sll2.SLL2(frame).data,
    **dict.fromkeys((0, 108), lambda frame: _bare(frame[4:])),
    **dict.fromkeys((12, 14, 101, 228, 229), lambda frame: _bare(frame)),
}


class Packet(NamedTuple):
    """`network` is its network layer, which is None where the file is damaged."""

    micros: int
    network: Any
    progress: float

    @property
    def segment(self) -> Any:
        """What an IP packet carries."""
        return self.network.data if isinstance(self.network, dpkt.ip.IP | dpkt.ip6.IP6) else None


def is_capture(file: DataFile) -> bool:
    try:
        with file.open() as raw:
            return file.unpacked(raw).read(4) in _SIGNATURES
    except (OSError, pa.ArrowException) as error:
        raise LineError(f"cannot be read: {error}") from None


def packets_in(file: DataFile) -> Iterator[Packet]:
    try:
        with file.open() as raw:
            stream = io.BufferedReader(file.unpacked(raw))
            if stream.peek(1):
                for micros, network in _decoded(stream):
                    yield Packet(micros, network, raw.tell() / file.size)
    except (OSError, pa.ArrowException) as error:
        raise LineError(f"cannot be read: {error}") from None


def _decoded(stream: io.BufferedReader) -> Iterator[tuple[int, Any]]:
    try:
        reader = (dpkt.pcapng.Reader if stream.peek(4)[:4] == _PCAPNG else dpkt.pcap.Reader)(_Whole(stream))
    except (ValueError, dpkt.Error):
        raise LineError("it is neither a pcap nor a pcapng file") from None
    if (link := _LINKS.get(reader.datalink())) is None:
        raise LineError(f"its link type, {reader.datalink()}, is not Ethernet, raw IP, loopback or Linux's")
    micros = 0
    try:
        for seconds, frame in reader:
            micros, network = round(seconds * 1_000_000), b""
            with suppress(dpkt.Error, IndexError, AttributeError):
                network = link(frame)
            yield micros, network
    except dpkt.Error:
        yield micros, None


class _Whole:
    """A stream that refuses a part of what is asked for, which dpkt would take for a shorter packet."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self._stream = stream

    def read(self, size: int) -> bytes:
        data = self._stream.read(size) if 0 <= size < 2**24 else b"?"
        if data and len(data) != size:
            raise dpkt.NeedData
        return data


def _bare(frame: bytes) -> Any:
    return (dpkt.ip6.IP6 if frame[0] >> 4 == 6 else dpkt.ip.IP)(frame)
