"""Runs a slow call on a thread of its own, so that its caller can be interrupted or serve an event loop."""

import asyncio
import queue
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from ._logs import deliver_logs

T = TypeVar("T")

# News ends a wait at once. This only bounds how long a signal that another thread caught goes unseen.
SIGNAL_CHECK_MS = 50


class Job(Generic[T]):
    """A call for one `run` or `arun`. If the caller leaves, it is abandoned and its result dropped."""

    def __init__(self, work: Callable[[], T], on_progress: Callable[[float], object] | None = None) -> None:
        self._work = [work]  # popped, so that no traceback keeps the handles in it
        self._on_progress = on_progress
        self._progress: deque[float] = deque()
        self._outcome: list[T | BaseException] = []
        self._wake: Callable[[], object] = lambda: None
        self.abandoned = False

    def report(self, share: float) -> None:
        """For the work to call. The share reaches `on_progress` on the caller's thread."""
        if self._on_progress:
            self._progress.append(share)
            self._notify()

    def run(self) -> T:
        news: queue.SimpleQueue[None] = queue.SimpleQueue()
        try:
            self._start(lambda: news.put(None))
            while not self._catch_up():
                with suppress(queue.Empty):
                    news.get(timeout=SIGNAL_CHECK_MS / 1000)
            return self._take()
        finally:
            self._abandon()

    async def arun(self) -> T:
        loop, news = asyncio.get_running_loop(), asyncio.Event()
        try:
            self._start(lambda: loop.call_soon_threadsafe(news.set))
            while not self._catch_up():
                await news.wait()
                news.clear()
            return self._take()
        finally:
            self._abandon()

    def _start(self, wake: Callable[[], object]) -> None:
        self._wake = wake
        try:
            threading.Thread(target=self._perform, name="suri", daemon=True).start()
        except RuntimeError as error:
            if "new thread" in str(error):  # Python starts none once it begins to exit
                self._perform()
            elif isinstance(error.__context__, KeyboardInterrupt):  # it struck inside a lock of `threading`
                raise error.__context__ from None
            else:
                raise

    def _perform(self) -> None:
        try:
            self._outcome.append(self._work.pop()())
        except BaseException as error:
            self._outcome.append(error)
        if self.abandoned:
            self._outcome.clear()
        self._notify()

    def _notify(self) -> None:
        with suppress(RuntimeError):  # the event loop is closed
            self._wake()

    def _catch_up(self) -> bool:
        done = bool(self._outcome)
        deliver_logs()
        while self._on_progress and self._progress:
            self._on_progress(self._progress.popleft())
        return done

    def _take(self) -> T:
        outcome = self._outcome.pop()
        try:
            if isinstance(outcome, BaseException):
                raise outcome
            return outcome
        finally:
            del outcome  # a traceback would keep a request running, or form a cycle with the caller's model

    def _abandon(self) -> None:
        self.abandoned = True
        self._outcome.clear()
