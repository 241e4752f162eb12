"""Embedding and reranking, which both give floats for each of their inputs."""

import asyncio
import ctypes
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._adapters import Adapters
from ._arguments import check_options, check_type
from ._handles import Borrowed, Handle
from ._logs import deliver_logs
from ._native import FINISH_CANCELLED, lib
from ._options import EmbeddingOptions
from ._requests import Request, anext_piece, closed_error, next_piece, submission
from ._results import ModelInfo, Ranking

T = TypeVar("T")
Floats: TypeAlias = NDArray[np.float32]
Inputs: TypeAlias = str | Sequence[str | Sequence[int]]

_MOST_INPUTS = 4096  # of one request


def _read_floats(piece: Borrowed) -> tuple[int, bytes]:
    if lib.suri_result_finish(piece) == FINISH_CANCELLED:
        raise closed_error()
    count = ctypes.c_size_t()
    floats = lib.suri_result_embedding(piece, count)
    return lib.suri_result_index(piece), ctypes.string_at(floats, 4 * count.value)


@dataclass
class VectorCall(Generic[T]):
    function: Callable[..., None]
    requests: list[Request]
    arrange: Callable[[Floats], T]  # gets the floats of all inputs, in order

    def run(self, engine: Handle) -> T:
        pieces = []
        for number, request in enumerate(self.requests):
            stream = submission(self.function, engine, request).run()
            try:
                while piece := next_piece(stream, _read_floats):
                    pieces.append((number, *piece))
            finally:
                lib.suri_stream_cancel(stream)
        return self._join(pieces)

    async def arun(self, engine: Handle) -> T:
        pieces = []
        for number, request in enumerate(self.requests):
            stream = await submission(self.function, engine, request).arun()
            try:
                while piece := await anext_piece(stream, _read_floats):
                    pieces.append((number, *piece))
                    await asyncio.sleep(0)  # thousands may be ready at once
            finally:
                lib.suri_stream_cancel(stream)
        return self._join(pieces)

    def _join(self, pieces: list[tuple[int, int, bytes]]) -> T:
        deliver_logs()
        pieces.sort(key=lambda piece: piece[:2])
        return self.arrange(np.frombuffer(bytearray().join(piece[2] for piece in pieces), np.float32))


def _requests(fields: dict[str, Any], name: str, items: list[Any]) -> list[Request]:
    starts = range(0, len(items), _MOST_INPUTS)
    return [Request({**fields, name: items[start : start + _MOST_INPUTS]}) for start in starts]


def embedding(info: ModelInfo, inputs: Inputs, options: Mapping[str, object]) -> VectorCall[Floats]:
    check_type("inputs", inputs, Inputs)
    fields = check_options(options, EmbeddingOptions)
    if "normalize" in fields:
        fields["embd_normalize"] = 2 if fields.pop("normalize") else -1
    single = isinstance(inputs, str)
    items = [inputs] if single else list(inputs)
    pooled = fields.get("pooling", info.pooling) != "none"
    if not pooled and len(items) > 1:
        raise ValueError("pooling: 'none' takes one input at a time; for more, give 'mean', 'cls' or 'last'")
    width = fields.get("dimensions") or info.width
    shape = (width,) if single and pooled else (-1, width)
    return VectorCall(lib.suri_embed, _requests(fields, "input", items), lambda floats: floats.reshape(shape))


def reranking(query: str, documents: Sequence[str], adapters: Adapters | None) -> VectorCall[list[Ranking]]:
    check_type("query", query, str)
    check_type("documents", documents, Sequence[str])
    texts = list(documents)

    def rank(scores: Floats) -> list[Ranking]:
        order = np.argsort(-scores, kind="stable").tolist()
        return [Ranking(index=index, document=texts[index], score=float(scores[index])) for index in order]

    return VectorCall(
        lib.suri_rerank, _requests({"query": query, "adapters": adapters}, "documents", texts), rank
    )
