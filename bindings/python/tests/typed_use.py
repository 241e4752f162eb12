"""For mypy alone. In strict mode it reports an `ignore` that hides no error, so those lines must fail."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from typing_extensions import assert_type

import suri


class Cat(BaseModel):
    name: str


def blocking(model: suri.Model) -> None:
    messages: list[suri.Message] = [{"role": "user", "content": "Hi"}]
    reply = model.chat(messages, schema=Cat, temperature=0, stop=["\n"], logit_bias={1: -1.5})
    messages += [reply, reply.message, reply.tool_calls[0].answer("done")]
    assert_type(reply.message, dict[str, Any])
    options: suri.CompletionOptions = {"seed": 1}
    with model.stream_complete([1, "a"], **options) as stream:
        assert_type([chunk.text for chunk in stream], list[str])
        assert_type(next(stream), suri.Chunk)
    assert_type(model.embed(["a", "b"], pooling="mean"), NDArray[np.float32])
    lora = model.load_lora("lora.gguf")
    model.set_adapters({lora: 0.5, model.load_control_vector("vector.gguf", layers=(1, 9)): -1})
    model.chat([{"role": "user", "content": [suri.image_part("cat.png")]}], adapters=[lora])

    model.chat("Hi", adapters=["lora.gguf"])  # type: ignore[list-item]
    model.chat("Hi", temprature=0)  # type: ignore[call-arg]
    model.chat("Hi", top_k=0.5)  # type: ignore[arg-type]
    model.complete("Hi", tools=[])  # type: ignore[call-arg]
    model.embed("Hi", pooling="max")  # type: ignore[arg-type]


async def asynchronous() -> None:
    async with await suri.Model.aload("model.gguf", on_progress=print) as model:
        assert_type([chunk async for chunk in model.astream_chat("Hi")], list[suri.Chunk])
        assert_type(await model.astream_complete("Hi").result(), suri.Completion)
        assert_type(await model.arerank("a", ["b"]), list[suri.Ranking])
