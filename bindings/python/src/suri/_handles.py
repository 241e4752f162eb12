"""Ownership of the library's handles.

A handle is released when Python drops it, and a call holds its arguments. So no thread can release what
another is using, and there is no lock that a fork or a signal could find taken.
"""

import asyncio
import ctypes
import json
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from ._native import lib


class _CallbackState(threading.local):
    running = False


# A callback must not call the library, but the garbage collector may run inside one.
callback = _CallbackState()


class Handle(ctypes.c_void_p):
    """The library writes straight into it, so an interrupt cannot lose a reference."""

    parent: "Handle"  # keeps the costly last release of the parent out of this handle's

    def __reduce__(self) -> NoReturn:
        """ctypes would copy the bare address, and the copy would release it a second time."""
        raise TypeError("a model or a stream cannot be pickled or deep-copied")

    def _must_defer(self) -> bool:
        return callback.running

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if not self.value or is_finalizing():
            return
        if not self._must_defer():
            lib.suri_release(self)
            return
        with suppress(RuntimeError):  # the process is exiting
            threading.Thread(target=lib.suri_release, args=(self.value,), name="suri", daemon=True).start()


class HeavyHandle(Handle):
    """A model or an engine, whose release takes too long for an event loop."""

    def _must_defer(self) -> bool:
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            return callback.running
        return True


class Borrowed(ctypes.c_void_p):
    """A handle for one `with` block. It has no finalizer, in which Python would swallow a Ctrl-C."""

    def __enter__(self) -> "Borrowed":
        return self

    def __exit__(self, *exception: object) -> None:
        lib.suri_release(self)


def read_bytes(function: Callable[..., None], *arguments: object) -> bytes:
    """Calls a function whose last parameter gets a buffer."""
    with Borrowed() as buffer:
        function(*arguments, buffer)
        return ctypes.string_at(lib.suri_buffer_data(buffer), lib.suri_buffer_size(buffer))


def read_json(function: Callable[..., None], *arguments: object) -> dict[str, Any]:
    fields: dict[str, Any] = json.loads(read_bytes(function, *arguments).decode(errors="replace"))
    return fields
