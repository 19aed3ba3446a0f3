"""For the process that forks the victims, which must outlive one that is killed while it asks for a child."""

import errno
from multiprocessing import reduction

_receive = reduction.recvfds


def _receive_or_abort(connection, size):
    """That process passes over an aborted connection, but ends at an empty one."""
    try:
        return _receive(connection, size)
    except EOFError:
        raise OSError(errno.ECONNABORTED, "the victim has gone") from None


reduction.recvfds = _receive_or_abort
