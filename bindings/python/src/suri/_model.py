"""The class that everything starts from."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from ._adapters import Adapter, Adapters, Choice, loading_adapter
from ._calls import detokenizing, loading_state, saving_state, tokenizing
from ._handles import Handle
from ._jobs import Job
from ._loading import loading
from ._native import lib
from ._options import ChatOptions, CompletionOptions, EmbeddingOptions, LoadOptions, Messages, Prompt, StrPath
from ._requests import Gates, Request, chat_request, closed_error, completion_request, submission
from ._results import Completion, ModelInfo, Ranking
from ._streams import AsyncStream, Stream, generate, start_stream
from ._vectors import Floats, Inputs, embedding, reranking

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_QUICK_LENGTH = 100_000  # characters or tokens that take too little time to need a thread


class Model:
    """A loaded model. Any number of threads and tasks may call it at once, and their requests are batched.

    Each slow method has a form for asyncio, whose name starts with `a`.
    """

    def __init__(self, path: StrPath, **options: Unpack[LoadOptions]) -> None:
        """Loads a GGUF file or a Hugging Face folder."""
        self._adopt(*loading(path, options).run())

    @classmethod
    async def aload(cls, path: StrPath, **options: Unpack[LoadOptions]) -> Self:
        model = cls.__new__(cls)
        model._adopt(*await loading(path, options).arun())
        return model

    def _adopt(self, engine: Handle, info: ModelInfo) -> None:
        self._handle: Handle | None = engine
        self._info = info
        self._gates = Gates(max(64, 2 * info.parallel))

    @property
    def _engine(self) -> Handle:
        if engine := self._handle:
            return engine
        raise closed_error()

    @property
    def info(self) -> ModelInfo:
        return self._info

    @property
    def closed(self) -> bool:
        return self._handle is None

    def __repr__(self) -> str:
        return f"<suri.Model {self._info.description}{', closed' if self.closed else ''}>"

    def close(self) -> None:
        """Frees the model. Calls under way raise `ClosedError`, as later ones do."""
        Job(self._close).run()

    async def aclose(self) -> None:
        await Job(self._close).arun()

    def _close(self) -> None:
        engine, self._handle = self._handle, None
        if engine:
            lib.suri_engine_close(engine)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    def chat(self, messages: Messages, **options: Unpack[ChatOptions]) -> Completion:
        """Replies to messages in OpenAI's form. A text stands for one message by the user."""
        return generate(self._generation(chat_request(messages, options)))

    async def achat(self, messages: Messages, **options: Unpack[ChatOptions]) -> Completion:
        return await self._agenerate(chat_request(messages, options))

    def stream_chat(self, messages: Messages, **options: Unpack[ChatOptions]) -> Stream:
        """`chat`, chunk by chunk."""
        return start_stream(self._generation(chat_request(messages, options)))

    def astream_chat(self, messages: Messages, **options: Unpack[ChatOptions]) -> AsyncStream:
        return AsyncStream(self._generation(chat_request(messages, options)))

    def complete(self, prompt: Prompt, **options: Unpack[CompletionOptions]) -> Completion:
        """Carries on a text, or a list of tokens and texts, without the chat template."""
        return generate(self._generation(completion_request(prompt, options)))

    async def acomplete(self, prompt: Prompt, **options: Unpack[CompletionOptions]) -> Completion:
        return await self._agenerate(completion_request(prompt, options))

    def stream_complete(self, prompt: Prompt, **options: Unpack[CompletionOptions]) -> Stream:
        """`complete`, chunk by chunk."""
        return start_stream(self._generation(completion_request(prompt, options)))

    def astream_complete(self, prompt: Prompt, **options: Unpack[CompletionOptions]) -> AsyncStream:
        return AsyncStream(self._generation(completion_request(prompt, options)))

    def _generation(self, request: Request) -> Job[Handle]:
        return submission(lib.suri_generate, self._engine, request)

    async def _agenerate(self, request: Request) -> Completion:
        async with self._gates.current():
            return await AsyncStream(self._generation(request)).result()

    def embed(self, inputs: Inputs, **options: Unpack[EmbeddingOptions]) -> Floats:
        """Gives a vector for a text, and a row each for a list of texts or of token lists.

        Without pooling it takes one input, and gives a row for each token.
        """
        return embedding(self._info, inputs, options).run(self._engine)

    async def aembed(self, inputs: Inputs, **options: Unpack[EmbeddingOptions]) -> Floats:
        call = embedding(self._info, inputs, options)
        async with self._gates.current():
            return await call.arun(self._engine)

    def rerank(
        self, query: str, documents: Sequence[str], *, adapters: Adapters | None = None
    ) -> list[Ranking]:
        """Scores the documents, and gives the most relevant first."""
        return reranking(query, documents, adapters).run(self._engine)

    async def arerank(
        self, query: str, documents: Sequence[str], *, adapters: Adapters | None = None
    ) -> list[Ranking]:
        call = reranking(query, documents, adapters)
        async with self._gates.current():
            return await call.arun(self._engine)

    def load_lora(self, path: StrPath) -> Adapter:
        """Loads a GGUF file or a PEFT folder. It has no effect until it is among a call's `adapters`."""
        return Job(loading_adapter(self._engine, "lora", path)).run()

    async def aload_lora(self, path: StrPath) -> Adapter:
        return await Job(loading_adapter(self._engine, "lora", path)).arun()

    def load_control_vector(self, path: StrPath, *, layers: tuple[int, int] | None = None) -> Adapter:
        """`layers` are the first and the last that it changes."""
        return Job(loading_adapter(self._engine, "control_vector", path, layers)).run()

    async def aload_control_vector(self, path: StrPath, *, layers: tuple[int, int] | None = None) -> Adapter:
        return await Job(loading_adapter(self._engine, "control_vector", path, layers)).arun()

    def set_adapters(self, adapters: Adapters) -> None:
        """Sets those of the later calls that give none: a list, or a mapping to their scales."""
        Choice(adapters).make_default(self._engine)

    def tokenize(self, text: str, *, add_special: bool = False, parse_special: bool = True) -> list[int]:
        """`add_special` adds BOS and its like. `parse_special` reads control tokens from their spelling."""
        work = tokenizing(self._engine.parent, text, add_special, parse_special)
        return work() if len(text) < _QUICK_LENGTH else Job(work).run()

    async def atokenize(
        self, text: str, *, add_special: bool = False, parse_special: bool = True
    ) -> list[int]:
        return await Job(tokenizing(self._engine.parent, text, add_special, parse_special)).arun()

    def detokenize(self, tokens: Sequence[int], *, skip_special_tokens: bool = False) -> str:
        """Bytes that make no whole character become U+FFFD."""
        work = detokenizing(self._engine.parent, tokens, skip_special_tokens)
        return work() if len(tokens) < _QUICK_LENGTH else Job(work).run()

    async def adetokenize(self, tokens: Sequence[int], *, skip_special_tokens: bool = False) -> str:
        return await Job(detokenizing(self._engine.parent, tokens, skip_special_tokens)).arun()

    def save_state(self, path: StrPath) -> int:
        """Writes what is cached of the latest prompt and reply to a file, and counts its tokens."""
        return Job(saving_state(self._engine, path)).run()

    async def asave_state(self, path: StrPath) -> int:
        return await Job(saving_state(self._engine, path)).arun()

    def load_state(self, path: StrPath) -> list[int]:
        """Adds a saved state to the cache, for any prompt that starts alike, and gives its tokens."""
        return Job(loading_state(self._engine, path)).run()

    async def aload_state(self, path: StrPath) -> list[int]:
        return await Job(loading_state(self._engine, path)).arun()

    def clear_cache(self) -> None:
        """Forgets the prompts of earlier requests."""
        Job(partial(lib.suri_engine_clear_cache, self._engine)).run()

    async def aclear_cache(self) -> None:
        await Job(partial(lib.suri_engine_clear_cache, self._engine)).arun()
