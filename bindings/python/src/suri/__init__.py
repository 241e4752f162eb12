"""Run language models in your own process: chat, tools, schemas and embeddings. Start with `Model`."""

from ._adapters import Adapter
from ._devices import Device, devices
from ._errors import ClosedError, Error, FormatError, LimitError, UnsupportedError
from ._model import Model
from ._options import ChatOptions, CompletionOptions, EmbeddingOptions, LoadOptions, Message
from ._pictures import image_part
from ._results import Chunk, Completion, Logprob, ModelInfo, Ranking, ToolCall, ToolCallChunk, Usage
from ._streams import AsyncStream, Stream

__version__ = "0.1.0"

__all__ = [
    "Adapter",
    "AsyncStream",
    "ChatOptions",
    "Chunk",
    "ClosedError",
    "Completion",
    "CompletionOptions",
    "Device",
    "EmbeddingOptions",
    "Error",
    "FormatError",
    "LimitError",
    "LoadOptions",
    "Logprob",
    "Message",
    "Model",
    "ModelInfo",
    "Ranking",
    "Stream",
    "ToolCall",
    "ToolCallChunk",
    "UnsupportedError",
    "Usage",
    "devices",
    "image_part",
]
