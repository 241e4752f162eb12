"""Writes requests, queues them, and waits for their pieces."""

import asyncio
import ctypes
import math
import threading
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from ._adapters import Choice
from ._arguments import check_options, check_type, to_json
from ._errors import ClosedError
from ._handles import Borrowed, Handle
from ._jobs import SIGNAL_CHECK_MS, Job
from ._native import lib
from ._options import ChatOptions, CompletionOptions, Messages, Prompt
from ._pictures import data_url

T = TypeVar("T")


class Request:
    """The fields as JSON, with the adapters that they name."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        rest = dict(fields)
        adapters = rest.pop("adapters", None)
        self.choice = None if adapters is None else Choice(adapters)
        self.json = to_json(rest | (self.choice.fields() if self.choice else {}))


def _generation(fields: dict[str, Any]) -> Request:
    if "images" in fields:
        fields["images"] = [
            image if isinstance(image, str) else data_url(image) for image in fields["images"]
        ]
    if "schema" in fields:
        schema = fields.pop("schema")
        fields["json_schema"] = schema if isinstance(schema, Mapping) else schema.model_json_schema()
    if "logit_bias" in fields:
        for token, bias in fields["logit_bias"].items():
            check_type("each key of logit_bias", token, int | str)
            check_type("each value of logit_bias", bias, float)
        biases = fields["logit_bias"].items()
        fields["logit_bias"] = [[token, False if bias == -math.inf else bias] for token, bias in biases]
    return Request(fields)


def chat_request(messages: Messages, options: Mapping[str, object]) -> Request:
    check_type("messages", messages, Messages)
    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    return _generation({"messages": messages, **check_options(options, ChatOptions)})


def completion_request(prompt: Prompt, options: Mapping[str, object]) -> Request:
    check_type("prompt", prompt, Prompt)
    return _generation({"prompt": prompt, **check_options(options, CompletionOptions)})


def closed_error() -> ClosedError:
    return ClosedError("the model is closed")


def submission(function: Callable[..., None], engine: Handle, request: Request) -> Job[Handle]:
    """The job gives a stream. Templates, tokenizing and grammars make it slow."""
    if request.choice:
        request.choice.check_owner(engine)

    def submit() -> Handle:
        stream = Handle()
        stream.parent = engine
        function(engine, request.json, stream)
        return stream

    return Job(submit)


def _take(stream: Handle, timeout_ms: int, convert: Callable[[Borrowed], T]) -> T | None:
    with Borrowed() as piece:
        lib.suri_stream_next(stream, timeout_ms, piece)
        return convert(piece) if piece else None


def next_piece(stream: Handle, convert: Callable[[Borrowed], T]) -> T | None:
    """None at the end. Any exception cancels the request."""
    try:
        while (piece := _take(stream, SIGNAL_CHECK_MS, convert)) is None:
            if lib.suri_stream_is_done(stream):
                break
        return piece
    except BaseException:
        lib.suri_stream_cancel(stream)
        raise


async def anext_piece(stream: Handle, convert: Callable[[Borrowed], T]) -> T | None:
    try:
        await asyncio.sleep(0)  # a reader that is slower than the model would never give the loop back
        while (piece := _take(stream, 0, convert)) is None:
            if lib.suri_stream_is_done(stream):
                break
            await _readable(stream)
        return piece
    except BaseException:
        lib.suri_stream_cancel(stream)
        raise


async def _readable(stream: Handle) -> None:
    descriptor = ctypes.c_int()
    lib.suri_stream_descriptor(stream, descriptor)
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor.value, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor.value)


class Gates(threading.local):
    """Bounds an event loop's queued requests, since each takes file descriptors."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._loop: asyncio.AbstractEventLoop | None = None

    def current(self) -> asyncio.Semaphore:
        loop = asyncio.get_running_loop()
        if loop is not self._loop:
            self._loop, self._gate = loop, asyncio.Semaphore(self._size)
        return self._gate
