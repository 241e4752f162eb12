"""Anthropic's messages and OpenAI's responses."""

import json
from itertools import groupby

from running import CAT, CHAT, HELLO, say

MESSAGES = "/v1/messages"
RESPONSES = "/v1/responses"


def kinds(events):
    return [kind for kind, _ in groupby(event["type"] for event in events)]


def test_a_message_streams_its_thinking_and_its_call(server):
    ask = {
        "messages": HELLO,
        "max_tokens": 500,
        "seed": 1,
        "thinking": {"type": "enabled", "budget_tokens": 5},
    }
    ask |= {"tools": [{"name": "feed", "input_schema": CAT}], "tool_choice": {"type": "any"}}
    whole = server.post(MESSAGES, **ask)
    thinking, call = whole["content"]
    assert (call["name"], call["input"], whole["stop_reason"]) == ("feed", {"grams": 50}, "tool_use")
    events = server.events(MESSAGES, **ask)
    block = ["content_block_start", "content_block_delta", "content_block_stop"]
    assert kinds(events) == ["message_start", *block, *block, "message_delta", "message_stop"]
    deltas = [event.get("delta", {}) for event in events]
    assert "".join(delta.get("thinking", "") for delta in deltas) == thinking["thinking"]
    assert json.loads("".join(delta.get("partial_json", "") for delta in deltas)) == call["input"]
    usage = events[-2]["usage"]
    counted = server.post(MESSAGES + "/count_tokens", **ask)["input_tokens"]
    assert (usage["input_tokens"], usage["cache_read_input_tokens"]) == (1, counted - 1)


def test_a_message_says_why_it_stopped(server):
    ask = {"messages": HELLO, "grammar": say("oak elm")}
    stopped = server.post(MESSAGES, **ask, stop_sequences=[" e"])
    assert (stopped["content"], stopped["stop_sequence"]) == ([{"type": "text", "text": "oak"}], " e")
    assert server.post(MESSAGES, **ask, max_tokens=2)["stop_reason"] == "max_tokens"
    document = [{"role": "user", "content": [{"type": "document"}]}]
    error = server.ask(MESSAGES, {"messages": document}, 400)
    assert error["type"] == "error" and "messages[0].content[0].type" in error["error"]["message"]


def test_all_protocols_make_the_same_prompt(server):
    common = {"temperature": 0, "max_tokens": 1, "chat_template_kwargs": {"enable_thinking": False}}
    common["tools"] = [{"name": "feed", "parameters": CAT, "input_schema": CAT}]
    call = {"id": "c1", "function": {"name": "feed", "arguments": '{"grams": 50}'}}
    turn = {"role": "assistant", "content": "Now.", "reasoning_content": "Hm.", "tool_calls": [call]}
    result = {"role": "tool", "tool_call_id": "c1", "content": "Fed."}
    messages = [{"role": "system", "content": "Be kind."}, *HELLO, turn, result]
    tokens = server.post(CHAT, messages=messages, **common)["usage"]["prompt_tokens"]

    use = {"type": "tool_use", "id": "c1", "name": "feed", "input": {"grams": 50}}
    blocks = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Now."}, use]
    results = [{"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "Fed."}]}]
    messages = [*HELLO, {"role": "assistant", "content": blocks}, {"role": "user", "content": results}]
    usage = server.post(MESSAGES, system="Be kind.", messages=messages, **common)["usage"]
    assert (usage["input_tokens"], usage["cache_read_input_tokens"]) == (1, tokens - 1)

    items = [
        *HELLO,
        {"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": "Hm."}]},
        {"role": "assistant", "content": [{"type": "output_text", "text": "Now."}]},
        {"type": "function_call", "call_id": "c1", **call["function"]},
        {"type": "function_call_output", "call_id": "c1", "output": "Fed."},
    ]
    usage = server.post(RESPONSES, instructions="Be kind.", input=items, **common)["usage"]
    assert (usage["input_tokens"], usage["input_tokens_details"]["cached_tokens"]) == (tokens, tokens - 1)


def test_a_response_streams_its_items(server):
    ask = {"input": "Hello", "grammar": say("Yes"), "reasoning": {"effort": "none"}, "top_logprobs": 1}
    events = server.events(RESPONSES, **ask, reasoning_budget=0, seed=1)
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    assert [kind.removeprefix("response.") for kind in kinds(events)] == [
        *("created", "in_progress", "output_item.added", "content_part.added", "output_text.delta"),
        *("output_text.done", "content_part.done", "output_item.done", "completed"),
    ]
    (part,) = events[-1]["response"]["output"][0]["content"]
    assert part["text"] == "".join(event.get("delta", "") for event in events) == "Yes"
    assert "".join(step["token"] for step in part["logprobs"]) == "Yes"
    assert server.post(RESPONSES, **ask, max_output_tokens=1)["status"] == "incomplete"


def test_a_response_can_be_carried_on_until_it_is_deleted(server):
    first = server.post(RESPONSES, input="Hello", grammar=say("Yes"), reasoning_budget=0)
    more = [{"role": "user", "content": "More"}]
    chained = server.post(RESPONSES, input=more, previous_response_id=first["id"], max_output_tokens=1)
    resent = server.post(RESPONSES, input=HELLO + first["output"] + more, max_output_tokens=1, store=False)
    assert resent["usage"]["input_tokens_details"]["cached_tokens"] == chained["usage"]["input_tokens"] - 1
    assert server.refusal(f"{RESPONSES}/{resent['id']}", status=404)
    assert server.ask(f"{RESPONSES}/{first['id']}") == first
    assert server.ask(f"{RESPONSES}/{first['id']}", method="DELETE")["deleted"]
    assert "previous_response_id" in server.refusal(
        RESPONSES, {"input": "a", "previous_response_id": first["id"]}
    )


def test_a_changing_billing_line_does_not_defeat_the_cache(server):
    for stamp in ("1a", "2b"):
        system = [
            {"type": "text", "text": text}
            for text in (f"x-anthropic-billing-header: cch={stamp};", "Be kind.")
        ]
        usage = server.post(MESSAGES, system=system, messages=HELLO, max_tokens=1)["usage"]
    assert usage["input_tokens"] == 1


def test_hosted_tools_are_skipped_only_if_asked(server, serve):
    ask = {"input": "a", "max_output_tokens": 1, "tools": [{"type": "web_search"}, {"name": "feed"}]}
    assert "--skip-hosted-tools" in server.refusal(RESPONSES, ask)
    assert serve("--skip-hosted-tools").post(RESPONSES, **ask, tool_choice={"name": "feed"})["status"]
