"""A reply as it is written."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from typing import Any

from ._handles import Borrowed, Handle, read_json
from ._jobs import Job
from ._logs import deliver_logs
from ._native import lib
from ._requests import anext_piece, closed_error, next_piece
from ._results import Chunk, Completion, make_chunk, make_completion


def _read_chunk(piece: Borrowed) -> Chunk:
    return make_chunk(read_json(lib.suri_result_json, piece))


class _Reply:
    """What both kinds of stream know of their request."""

    def __init__(self) -> None:
        self._handle: Handle | None = None
        self._cancelled = False
        self._whole: dict[str, Any] | None = None

    def cancel(self) -> None:
        """Ends the request, from any thread. What was written can still be read."""
        self._cancelled = True
        if handle := self._handle:
            lib.suri_stream_cancel(handle)

    def _note(self, handle: Handle, chunk: Chunk | None) -> None:
        if chunk and not chunk.finish_reason:
            return
        with Borrowed() as whole:
            lib.suri_stream_result(handle, 0, whole)
            self._whole = read_json(lib.suri_result_json, whole)
        self._handle = None  # frees the descriptor, however long the stream is kept
        deliver_logs()
        self._ended()

    def _ended(self) -> dict[str, Any]:
        if self._whole is None:
            raise RuntimeError("the request did not start")
        if self._whole["finish"] == "cancelled" and not self._cancelled:
            raise closed_error()
        return self._whole


class Stream(_Reply):
    """Iterates over the chunks of a reply.

    The request is cancelled when a `for` loop or a `with` block over it is left, and when it is dropped.
    """

    def __next__(self) -> Chunk:
        handle = self._handle
        if handle is None:
            raise StopIteration
        try:
            chunk = next_piece(handle, _read_chunk)
        except BaseException:
            self.cancel()
            raise
        self._note(handle, chunk)
        if chunk is None:
            raise StopIteration
        return chunk

    def __iter__(self) -> Iterator[Chunk]:
        try:
            while chunk := next(self, None):
                yield chunk
        finally:
            if self._handle:
                self.cancel()

    def result(self) -> Completion:
        """Waits for the end and gives the whole reply, with the chunks that were read before."""
        for _ in self:
            pass
        return make_completion(self._ended())

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, *exception: object) -> None:
        self.cancel()


def start_stream(submission: Job[Handle]) -> Stream:
    stream = Stream()
    stream._handle = submission.run()
    return stream


def generate(submission: Job[Handle]) -> Completion:
    # The block comes first, so that Ctrl-C cancels the request wherever it strikes.
    with Stream() as stream:
        stream._handle = submission.run()
        return stream.result()


class AsyncStream(_Reply):
    """`Stream` for asyncio. The request starts at the first `await`, and ends if its task is cancelled."""

    def __init__(self, submission: Job[Handle]) -> None:
        super().__init__()
        self._submission: Job[Handle] | None = submission
        self._turn = asyncio.Lock()  # a descriptor can have only one reader

    async def _start(self) -> None:
        submission, self._submission = self._submission, None
        if submission:
            try:
                self._handle = await submission.arun()
            except asyncio.CancelledError:
                self._whole, self._cancelled = {"finish": "cancelled"}, True
                raise
            if self._cancelled:
                self.cancel()

    async def __anext__(self) -> Chunk:
        try:
            async with self._turn:
                await self._start()
                chunk = None
                if handle := self._handle:
                    chunk = await anext_piece(handle, _read_chunk)
                    self._note(handle, chunk)
        except BaseException:
            if self._whole is None:
                self.cancel()
            raise
        if chunk is None:
            raise StopAsyncIteration
        return chunk

    async def __aiter__(self) -> AsyncIterator[Chunk]:
        try:
            while chunk := await anext(self, None):
                yield chunk
        finally:
            if self._handle:
                self.cancel()

    async def result(self) -> Completion:
        """Waits for the end and gives the whole reply, with the chunks that were read before."""
        while await anext(self, None):
            pass
        return make_completion(self._ended())

    async def __aenter__(self) -> "AsyncStream":
        async with self._turn:
            await self._start()
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.cancel()
