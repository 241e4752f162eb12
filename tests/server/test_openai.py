"""Chat completions, completions, embeddings and reranking."""

import base64
import json
import math
import struct

import numpy as np
import pytest
from running import CAT, CHAT, HELLO, ids, say

TOOLS = [{"type": "function", "function": {"name": "feed", "parameters": CAT}}]


def test_a_stream_adds_up_to_the_whole_reply(server):
    ask = {"messages": HELLO, "n": 3, "seed": 4, "max_tokens": 30, "logprobs": True, "top_logprobs": 2}
    whole = server.post(CHAT, **ask)
    *chunks, last = server.events(CHAT, **ask, stream_options={"include_usage": True})
    assert len({choice["message"]["content"] for choice in whole["choices"]}) == 3
    for choice in whole["choices"]:
        parts = [part for chunk in chunks for part in chunk["choices"] if part["index"] == choice["index"]]
        assert parts[0]["delta"]["role"] == "assistant"
        assert "".join(part["delta"].get("content", "") for part in parts) == choice["message"]["content"]
        steps = [step for part in parts if part["logprobs"] for step in part["logprobs"]["content"]]
        assert steps == choice["logprobs"]["content"] and len(steps[0]["top_logprobs"]) == 2
        assert [part["finish_reason"] for part in parts if part["finish_reason"]] == [choice["finish_reason"]]
    assert last["choices"] == [] and last["usage"]["total_tokens"] == whole["usage"]["total_tokens"]
    assert last["usage"]["prompt_tokens_details"]["cached_tokens"] == last["usage"]["prompt_tokens"] - 1


def test_a_reader_far_behind_gets_the_same(server):
    ask = {
        "prompt": "a",
        "n_predict": 300,
        "n_probs": 250,
        "seed": 2,
        "ignore_eos": True,
        "return_tokens": True,
    }
    whole, chunks = server.post("/completion", **ask), server.events("/completion", **ask)
    assert "".join(chunk["content"] for chunk in chunks) == whole["content"]
    for key in ("tokens", "completion_probabilities"):
        assert [item for chunk in chunks for item in chunk.get(key, [])] == whole[key]


def test_reasoning_comes_apart_unless_asked(server):
    ask = {"messages": HELLO, "grammar": say("Yes"), "chat_template_kwargs": {"enable_thinking": True}}
    ask |= {"thinking_budget_tokens": 5, "seed": 1}
    reply = server.post(CHAT, **ask)
    assert reply["choices"][0]["message"]["content"] == "Yes"
    assert reply["choices"][0]["message"]["reasoning_content"]
    assert reply["usage"]["completion_tokens_details"]["reasoning_tokens"] >= 5
    assert "</think>" in server.post(CHAT, **ask, reasoning_format="none")["choices"][0]["message"]["content"]


def test_calls_stream_as_they_come_whole(server):
    ask = {"messages": HELLO, "tools": TOOLS, "tool_choice": "required", "seed": 1, "reasoning_budget": 0}
    choice = server.post(CHAT, **ask)["choices"][0]
    (call,) = choice["message"]["tool_calls"]
    assert (choice["finish_reason"], choice["message"]["content"]) == ("tool_calls", None)
    assert json.loads(call["function"]["arguments"]) == {"grams": 50}
    deltas = [chunk["choices"][0]["delta"] for chunk in server.events(CHAT, **ask)]
    parts = [part for delta in deltas for part in delta.get("tool_calls", [])]
    assert [part.get("id") for part in parts] == [call["id"]] + [None] * (len(parts) - 1)
    assert "".join(part["function"]["arguments"] for part in parts) == call["function"]["arguments"]


def test_a_format_is_enforced(server):
    form = {"type": "json_schema", "json_schema": {"name": "cat", "schema": {**CAT, "maxProperties": 1}}}
    reply = server.post(CHAT, messages=HELLO, response_format=form, reasoning_budget=0, seed=1)
    assert json.loads(reply["choices"][0]["message"]["content"]) == {"grams": 50}


def test_a_prefill_is_repeated(server):
    messages = [*HELLO, {"role": "assistant", "content": "Good "}]
    reply = server.post(CHAT, messages=messages, grammar=say("Good day"))
    assert reply["choices"][0]["message"]["content"] == "Good day"
    prompt = server.post("/apply-template", messages=messages, add_generation_prompt=False)["prompt"]
    assert prompt.endswith("Good <|im_end|>")
    assert server.post("/apply-template", messages=HELLO, reasoning_effort="low")["prompt"].endswith("low")


def test_an_echo_scores_what_generating_scored(server):
    made = server.greedy(ids(5), 6)
    prompts = [ids(5) + made["tokens"], ids(3)]
    reply = server.post("/v1/completions", prompt=prompts, echo=True, logprobs=1, max_tokens=0, n=2)
    scores = [choice["logprobs"]["token_logprobs"] for choice in reply["choices"]]
    assert [len(row) for row in scores] == [11, 11, 3, 3] and scores[0] == scores[1] and scores[0][0] is None
    assert scores[0][5:] == [step["logprob"] for step in made["completion_probabilities"]]
    assert reply["usage"]["prompt_tokens"] == 14


def test_an_echo_gives_the_text_and_its_offsets(server):
    ask = {"prompt": "aé", "echo": True, "logprobs": 0, "grammar": say("bc"), "max_tokens": 2}
    choice = server.post("/v1/completions", **ask)["choices"][0]
    assert choice["text"] == "aébc"
    assert choice["logprobs"]["tokens"] == ["a", "bytes:\\xc3", "bytes:\\xa9", "b", "c"]
    assert choice["logprobs"]["text_offset"] == [0, 1, 1, 2, 3]
    assert "".join(chunk["choices"][0]["text"] for chunk in server.events("/v1/completions", **ask)) == "aébc"


@pytest.mark.parametrize(
    "fields",
    [
        {"messages": "Hello"},
        {"temperature": "warm"},
        {"top_p": 2},
        {"max_tokens": 1.5},
        {"max_tokens": 1e30},
        {"n": 0},
        {"stop": [1]},
        {"logit_bias": [[1]]},
        {"top_logprobs": 3},
        {"response_format": {"type": "xml"}},
        {"response_format": {"type": "json_schema", "json_schema": {"schema": {"$ref": "#/none"}}}},
        {"json_schema": {}, "grammar": say("a")},
        {"lora": [{"id": 0, "scale": 1}]},
        {"tools": [{"type": "web_search"}]},
        {"stream_options": 1},
    ],
    ids=str,
)
def test_a_mistake_names_its_field(server, fields):
    assert next(iter(fields)) in server.refusal(CHAT, {"messages": HELLO, **fields})


def test_no_type_in_any_field_is_the_servers_fault(server):
    keys = """messages tools tool_choice prompt input system thinking text reasoning content tokens stop
        logit_bias samplers grammar_triggers chat_template_kwargs response_format json_schema instructions
        include metadata suffix seed response_fields input_extra documents""".split()  # noqa: SIM905
    usual = {"messages": HELLO, "input": "a", "max_tokens": 1, "n_predict": 1}
    for path in (CHAT, "/v1/completions", "/completion", "/v1/messages", "/v1/responses", "/v1/embeddings"):
        prompt = {"prompt": "a"} if "completion" in path else {}
        for key in keys:
            for value in (-7, "", [], [None], [[]], [{"type": 1}], {"type": []}):
                assert server.open(path, {**usual, **prompt, key: value}).status in (200, 400), (
                    path,
                    key,
                    value,
                )


def test_a_reply_that_cannot_go_on_is_no_500(server):
    ask = {"messages": HELLO, "logit_bias": [[token, False] for token in range(259)]}
    assert server.refusal(CHAT, ask)
    assert server.events(CHAT, **ask)[-1]["error"]["code"] == 400


def test_a_prompt_past_the_context_gives_both_numbers(server):
    error = server.ask("/v1/completions", {"prompt": ids(9000)}, 400)["error"]
    assert (error["type"], error["n_prompt_tokens"], error["n_ctx"]) == (
        "exceed_context_size_error",
        9000,
        8192,
    )


def test_embeddings_agree_in_every_form(serve):
    server = serve("--embeddings", model="bert")
    first, second = (item["embedding"] for item in server.post("/v1/embeddings", input=["a b", "c"])["data"])
    assert math.hypot(*first) == pytest.approx(1) and first != second
    packed = server.post("/v1/embeddings", input="a b", encoding_format="base64")["data"][0]["embedding"]
    assert base64.b64decode(packed) == struct.pack(f"<{len(first)}f", *first)
    assert server.post("/embedding", content="c")[0]["embedding"] == [second]
    short = server.post("/v1/embeddings", input="c", dimensions=4)["data"][0]["embedding"]
    assert short == pytest.approx(np.array(second[:4]) / math.hypot(*second[:4]), rel=1e-5)
    assert "input[1]" in server.refusal("/v1/embeddings", {"input": ["a", "a" * 600]})
    assert "generate" in server.refusal(CHAT, {"messages": HELLO})


def test_without_pooling_each_token_has_a_row(serve):
    server = serve("--pooling", "none")
    assert len(server.post("/embedding", content=ids(7))[0]["embedding"]) == 7
    assert "pooling" in server.refusal("/v1/embeddings", {"input": "a"})


def test_documents_come_back_ranked(serve):
    server = serve("--reranking", "--pooling", "rank", model="bert-reranker")
    texts = ["one", "two words", "three of them"]
    alone = [server.post("/rerank", query="q", texts=[text])[0]["score"] for text in texts]
    reply = server.post("/v1/rerank", query="q", documents=texts, top_n=2, return_documents=True)
    found = [(item["relevance_score"], item["document"]["text"]) for item in reply["results"]]
    assert found == sorted(zip(alone, texts, strict=True), reverse=True)[:2]
    assert server.post("/v1/rerank", query="q", documents=[])["results"] == []


def test_the_prompts_of_a_batch_draw_apart(server):
    reply = server.post("/v1/completions", prompt=["a"] * 3, max_tokens=20, temperature=2, ignore_eos=True)
    assert len({choice["text"] for choice in reply["choices"]}) == 3


def test_a_small_request_cannot_ask_for_a_huge_reply(server):
    assert "logprobs" in server.refusal(
        "/v1/completions", {"prompt": ids(8000), "echo": True, "logprobs": 999}
    )
    assert "logprobs" in server.refusal("/completion", {"prompt": "a", "n_probs": 259, "ignore_eos": True})
    assert "stop" in server.refusal("/completion", {"prompt": "a", "n": 99, "stop": "a" * (1 << 20)})
