"""Passes the engine's log to `logging`.

The callback only stores a line, and callers deliver it. So a handler can neither stall the engine nor
call it from within.
"""

import atexit
import logging
import os
from collections import deque

from ._handles import callback
from ._native import LOG_CALLBACK, lib

_LEVELS = {0: logging.DEBUG, 1: logging.INFO}
_logger = logging.getLogger("suri")
_lines: deque[tuple[int, bytes]] = deque(maxlen=1000)


def _store(level: int, line: bytes, _data: object) -> None:
    callback.running = True
    try:
        _lines.append((level, line))
    finally:
        callback.running = False


_c_store = LOG_CALLBACK(_store)


def deliver_logs() -> None:
    while True:
        try:
            level, line = _lines.popleft()
        except IndexError:
            return
        _logger.log(_LEVELS.get(level, logging.WARNING), "%s", line.decode(errors="replace"))


def _listen() -> None:
    lib.suri_set_log_callback(_c_store, None)


def _stop_listening() -> None:
    lib.suri_set_log_callback(LOG_CALLBACK(), None)


def _listen_in_child() -> None:
    _lines.clear()
    _listen()


_listen()
# Python kills a thread that calls back while it shuts down, which the engine would not survive.
atexit.register(deliver_logs)
atexit.register(_stop_listening)
# A callback that waits for the GIL holds the log's lock, which a fork must not find taken.
os.register_at_fork(before=_stop_listening, after_in_parent=_listen, after_in_child=_listen_in_child)
