"""What the calls give back. Later releases may add fields."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

FinishReason: TypeAlias = Literal[
    "end", "tool_calls", "stop_string", "max_tokens", "context_full", "cancelled"
]


@dataclass(frozen=True, kw_only=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON text, which is incomplete if the reply was cut off."""

    def answer(self, content: str) -> dict[str, Any]:
        """The message that tells the model what the tool gave."""
        return {"role": "tool", "tool_call_id": self.id, "name": self.name, "content": content}


@dataclass(frozen=True, kw_only=True)
class ToolCallChunk:
    """A part of the call with this index. Only the first has the id and the name."""

    index: int
    id: str | None
    name: str | None
    arguments: str


@dataclass(frozen=True, kw_only=True)
class Logprob:
    id: int
    token: str
    logprob: float
    top: list["Logprob"]
    """The `n_probs` likeliest tokens at this place."""


@dataclass(frozen=True, kw_only=True)
class Usage:
    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int
    reasoning_tokens: int


@dataclass(frozen=True, kw_only=True)
class Chunk:
    """What is new of a reply. A slow reader gets several tokens in one."""

    text: str
    reasoning: str
    tokens: list[int]
    tool_calls: list[ToolCallChunk]
    logprobs: list[Logprob]
    finish_reason: FinishReason | None


@dataclass(frozen=True, kw_only=True)
class Completion:
    """A whole reply. It can be appended to a chat's messages as it is."""

    text: str
    reasoning: str
    tokens: list[int] = field(repr=False)
    tool_calls: list[ToolCall]
    logprobs: list[Logprob] = field(repr=False)
    finish_reason: FinishReason
    stop_string: str | None
    usage: Usage
    timings: Mapping[str, float] = field(repr=False, compare=False)

    @property
    def message(self) -> dict[str, Any]:
        """The reply in OpenAI's form."""
        message: dict[str, Any] = {"role": "assistant", "content": self.text}
        if self.reasoning:
            message["reasoning_content"] = self.reasoning
        if self.tool_calls:
            message["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": call.arguments},
                }
                for call in self.tool_calls
            ]
        return message


@dataclass(frozen=True, kw_only=True)
class Ranking:
    index: int
    document: str
    score: float
    """The logit of being relevant."""


@dataclass(frozen=True, kw_only=True)
class ModelInfo:
    """A model's facts, and the settings that it was loaded with."""

    architecture: str
    description: str
    weight_type: str
    parameters: int
    vocabulary: int
    width: int
    """Of an embedding."""
    trained_context: int
    pooling: str | None
    generates: bool
    embeds: bool
    reranks: bool
    vision: bool
    """Whether it reads pictures."""
    bos_token: int | None
    eos_token: int | None
    chat_template: str | None = field(repr=False)
    backend: str
    gpu_layers: int
    """With the output as one."""
    devices: tuple[str, ...]
    """The GPUs that hold a part of it."""
    threads: int
    parallel: int
    context: int
    """Tokens that all requests hold together."""
    max_length: int
    """Tokens of one request."""
    memory: int
    """Bytes, when the cache is full."""


def _logprobs(entries: list[dict[str, Any]]) -> list[Logprob]:
    return [
        Logprob(
            id=entry["id"],
            token=entry.get("token", ""),
            logprob=float("-inf") if entry["logprob"] is None else entry["logprob"],
            top=_logprobs(entry.get("top_logprobs", [])),
        )
        for entry in entries
    ]


def make_chunk(fields: dict[str, Any]) -> Chunk:
    return Chunk(
        text=fields.get("text", ""),
        reasoning=fields.get("reasoning", ""),
        tokens=fields.get("tokens", []),
        tool_calls=[
            ToolCallChunk(
                index=call["index"],
                id=call.get("id"),
                name=call.get("name"),
                arguments=call.get("arguments", ""),
            )
            for call in fields.get("tool_calls", [])
        ],
        logprobs=_logprobs(fields.get("logprobs", [])),
        finish_reason=fields.get("finish"),
    )


def make_completion(fields: dict[str, Any]) -> Completion:
    usage = fields.get("usage", {})
    return Completion(
        text=fields.get("text", ""),
        reasoning=fields.get("reasoning", ""),
        tokens=fields.get("tokens", []),
        tool_calls=[
            ToolCall(id=call["id"], name=call["name"], arguments=call.get("arguments", ""))
            for call in fields.get("tool_calls", [])
        ],
        logprobs=_logprobs(fields.get("logprobs", [])),
        finish_reason=fields["finish"],
        stop_string=fields.get("stop_string"),
        usage=Usage(**{name: usage.get(name, 0) for name in Usage.__dataclass_fields__}),
        timings=fields.get("timings", {}),
    )


def make_info(model: dict[str, Any], plan: dict[str, Any]) -> ModelInfo:
    facts = {
        **model,
        **plan,
        "bos_token": model["tokens"]["bos"],
        "eos_token": model["tokens"]["eos"],
        "chat_template": model["chat_template"] and model["chat_template"]["source"],
        "devices": tuple(gpu["name"] for gpu in plan["gpus"]),
        "memory": plan["bytes"]["total"],
    }
    return ModelInfo(**{name: facts[name] for name in ModelInfo.__dataclass_fields__})
