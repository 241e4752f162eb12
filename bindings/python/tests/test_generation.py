import json
import math
import re
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np
import pydantic
import pytest

import suri
from support import ENDLESS, GREEDY, LLAMA, MODELS, assert_idle, load

CITY = {"type": "object", "properties": {"city": {"enum": ["Oslo", "東京"]}}, "required": ["city"]}
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": CITY}}]
SHORT_TEMPLATE = "{% for m in messages %}{{ m.content }}{% endfor %}{{ suffix }}"


def test_probabilities_are_those_of_transformers():
    ids = np.loadtxt(MODELS / "ids.txt", dtype=int).ravel()
    logits = np.load(LLAMA / "logits.npy")[3]  # after every fifth token
    with load(key_type="f32", value_type="f32") as exact:
        (first,) = exact.complete(ids[:20], temperature=0, max_tokens=1, n_probs=3).logprobs
    assert [entry.id for entry in first.top] == np.argsort(-logits)[:3].tolist()
    assert first.logprob == pytest.approx(logits.max() - np.logaddexp.reduce(logits), abs=1e-4)


def test_a_chat_is_the_completion_of_its_template(model):
    reply = model.chat([{"role": "user", "content": "Hi"}], **GREEDY)
    raw = model.complete("<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n", **GREEDY)
    assert reply.tokens == raw.tokens == model.chat("Hi", **GREEDY).tokens
    assert (reply.finish_reason, reply.usage.completion_tokens) == ("max_tokens", 24)
    assert reply.timings["predicted_ms"] > 0
    own = model.chat("Hi", chat_template=SHORT_TEMPLATE, chat_template_kwargs={"suffix": "!"}, **GREEDY)
    assert own.tokens == model.complete("Hi!", **GREEDY).tokens


def test_chunks_add_up_to_the_reply(model):
    stream = model.stream_complete("Once", **GREEDY)
    chunks = list(stream)
    whole = model.complete("Once", **GREEDY)
    assert "".join(chunk.text for chunk in chunks) == whole.text == stream.result().text
    assert [token for chunk in chunks for token in chunk.tokens] == whole.tokens
    assert [chunk.finish_reason for chunk in chunks] == [None] * (len(chunks) - 1) + ["max_tokens"]
    assert list(stream) == []


def test_sampling_options_count(model):
    def draw(**options):
        return model.complete("a", max_tokens=12, ignore_eos=True, **options).tokens

    assert draw(seed=1) == draw(seed=np.int64(1), top_p=None) != draw(seed=2)
    greedy = draw(temperature=0)
    assert draw(top_k=1) == greedy
    assert greedy[0] not in draw(temperature=0, logit_bias={greedy[0]: -math.inf})
    assert draw(logit_bias={"x": np.float32(100)}) == model.tokenize("x") * 12


def test_the_engine_knows_every_option(model):
    shared = {"max_tokens": 2, "stop": "zz", "stop_token_ids": [5], "ignore_eos": False, "n_keep": 1}
    shared |= {"context_shift": False, "cache_prompt": False, "skip_special_tokens": False, "n_probs": 1}
    shared |= {"post_sampling_probs": True, "schema": None, "grammar": None, "regex": None, "seed": 1}
    shared |= {"temperature": 1, "top_k": 5, "top_p": 0.9, "min_p": 0.1, "typical_p": 0.9, "tfs_z": 0.9}
    shared |= {"top_n_sigma": 2, "min_keep": 1, "dynatemp_range": 0.1, "dynatemp_exponent": 1}
    shared |= {"xtc_probability": 0.1, "xtc_threshold": 0.1, "repeat_penalty": 1.1, "repeat_last_n": 8}
    shared |= {"presence_penalty": 0.1, "frequency_penalty": 0.1, "dry_multiplier": 1, "dry_base": 2}
    shared |= {"dry_allowed_length": 2, "dry_penalty_last_n": 8, "dry_sequence_breakers": ("\n",)}
    shared |= {"mirostat": 0, "mirostat_tau": 5, "mirostat_eta": 0.1, "samplers": ["top_k", "temperature"]}
    shared |= {"logit_bias": {7: 1}, "negative_prompt": "no", "guidance_scale": 1.5}
    shared |= {"adapters": [], "speculative": {"n_max": 2, "n_min": 1, "p_min": 0.5}}
    raw = shared | {"add_special": True, "parse_special": False, "images": []}
    chat = shared | {"tools": TOOLS, "tool_choice": "none", "parallel_tool_calls": False}
    chat |= {"chat_template": "chatml", "chat_template_kwargs": {}, "add_generation_prompt": True}
    chat |= {"continue_final_message": False, "enable_thinking": False, "reasoning_effort": "low"}
    chat |= {"reasoning_budget": 4, "reasoning_format": "none"}
    assert raw.keys() == suri.CompletionOptions.__optional_keys__
    assert chat.keys() == suri.ChatOptions.__optional_keys__
    assert model.complete("a", **raw).tokens and model.chat("a", **chat).tokens


def test_a_stop_string_ends_the_text(model):
    reply = model.complete("a", regex="one two three", stop=["two"])
    assert (reply.text, reply.finish_reason, reply.stop_string) == ("one ", "stop_string", "two")


def test_constraints(model):
    class Pet(pydantic.BaseModel, extra="forbid"):
        kind: Literal["cat", "dog"]
        age: int = pydantic.Field(ge=1, le=9)

    assert re.fullmatch(r"\d{3}é😀", model.complete("a", regex=r"\d{3}é😀").text)
    assert model.chat("a", grammar='root ::= "yes" | "no"').text in ("yes", "no")
    assert json.loads(model.chat("a", schema={"enum": [1, "two"]}, seed=1).text) in (1, "two")
    pet = Pet.model_validate_json(model.chat("a", schema=Pet, seed=1).text)
    assert 1 <= pet.age <= 9


def test_reasoning_is_kept_apart(model):
    template = "{% for m in messages %}{{ m.content }}{% endfor %}{% if add_generation_prompt %}"
    template += "<think>{% if enable_thinking is false %}</think>{% endif %}{% endif %}"
    options = {"chat_template": template, "reasoning_budget": 3, "logit_bias": {"x": 100}}
    reply = model.chat("a", regex="yes", **options)
    assert (reply.reasoning, reply.text) == ("xxx", "yes")
    assert reply.message == {"role": "assistant", "content": "yes", "reasoning_content": "xxx"}


def test_a_tool_call_can_be_answered():
    messages = [{"role": "user", "content": "Rain?"}]
    with load(context=2048) as model:
        stream = model.stream_chat(messages, tools=TOOLS, tool_choice="required", seed=1)
        parts = [part for chunk in stream for part in chunk.tool_calls]
        reply = stream.result()
        (call,) = reply.tool_calls
        assert (reply.finish_reason, call.name) == ("tool_calls", "weather")
        assert json.loads(call.arguments)["city"] in ("Oslo", "東京")
        assert (parts[0].id, "".join(part.arguments for part in parts)) == (call.id, call.arguments)
        function = {"name": "weather", "arguments": call.arguments}
        assert reply.message["tool_calls"] == [{"id": call.id, "type": "function", "function": function}]

        def follow(said, result):
            return model.chat([*messages, said, call.answer(result)], tools=TOOLS, **GREEDY)

        assert follow(reply, "wet").tokens == follow(json.loads(json.dumps(reply.message)), "wet").tokens
        assert follow(reply, "wetter").usage.prompt_tokens == follow(reply, "wet").usage.prompt_tokens + 3


def test_calls_from_threads_equal_solo_ones(model):
    def draw(seed):
        return model.complete(f"Text {seed}" * seed, seed=seed, max_tokens=40, ignore_eos=True).tokens

    solo = [draw(seed) for seed in range(1, 17)]
    model.clear_cache()
    with model.stream_complete("beside them", **ENDLESS), ThreadPoolExecutor(16) as pool:
        assert list(pool.map(draw, range(1, 17))) == solo


def test_cancel_keeps_what_was_written(single):
    stream = single.stream_complete("a", **ENDLESS)
    first = next(stream)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(stream.result)
        stream.cancel()
        reply = waiting.result()
    assert reply.finish_reason == "cancelled"
    assert reply.tokens[: len(first.tokens)] == first.tokens
    stream.cancel()
    assert_idle(single)


def test_leaving_a_stream_cancels_it(single):
    next(single.stream_complete("dropped", **ENDLESS))
    assert_idle(single)
    with single.stream_complete("block", **ENDLESS) as kept:
        next(kept)
    assert_idle(single)
    kept = single.stream_complete("loop", **ENDLESS)
    with pytest.raises(KeyError):
        for _ in kept:
            raise KeyError
    assert_idle(single)
    assert kept.result().finish_reason == "cancelled"
