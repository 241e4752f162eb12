"""Requests just past each limit of docs/limits.md are refused by name, within 2 GB of address space."""

import base64
import os
import resource
from pathlib import Path

import pytest
from running import CHAT, HELLO, ROOT, SURI, running, start_error, wait_until

MIB = 1 << 20
CAP = 2_000_000_000
PROMPT_BYTES = MIB + 16 * 8192
TOO_LARGE = f"prompt is too long: {PROMPT_BYTES + 1} bytes > {PROMPT_BYTES} maximum"
PICTURE = base64.b64encode((ROOT / "tests/fixtures/images/grey.png").read_bytes()).decode()


@pytest.fixture(scope="module")
def capped():
    binary = Path(SURI).read_bytes()
    with running("-dev", "none") as server:
        if b"__asan_init" not in binary and b"__tsan_init" not in binary:  # a sanitizer reserves terabytes
            resource.prlimit(server.process.pid, resource.RLIMIT_AS, (CAP, CAP))
        yield server


def plain(**fields):
    return "/completion", {"prompt": "Hello", "n_predict": 1, **fields}


def chat(**fields):
    return CHAT, {"messages": HELLO, "max_tokens": 1, **fields}


def long_text():
    return "a" * (PROMPT_BYTES + 1)


def long_turn():
    return [{"role": "user", "content": long_text()}]


def tools_with(patterns):
    schemas = [{"properties": {"text": {"type": "string", "pattern": pattern}}} for pattern in patterns]
    return [{"name": f"t{index}", "parameters": schema} for index, schema in enumerate(schemas)]


def many_results(name):
    call = {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": name}}]}
    return [*HELLO, call, *[{"role": "tool", "tool_call_id": "a"}] * 20_000]


def calls_with(arguments):
    return [
        *HELLO,
        {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": arguments}}] * 600},
    ]


def hard_tools():
    return tools_with([f"^{index}[ab]*a[ab]{{15}}$" for index in range(100)])


CASES = {
    "JSON depth": (lambda: (CHAT, b"[" * 257 + b"]" * 257), "limit of 256 levels"),
    "JSON values": (lambda: (CHAT, b"[" + b"0," * (8 * MIB - 1) + b"0]"), "limit of 8388608 values"),
    "JSON objects": (lambda: (CHAT, b"[" + b"{}," * (MIB - 1) + b"{}]"), "limit of 1048576 strings, keys"),
    "JSON after escapes": (lambda: (CHAT, rb'["\\", "\""' + b',""' * MIB + b"]"), "limit of 1048576 strings"),
    "prompt tokens": (lambda: plain(prompt=[5] * 8193), "8193 tokens > 8192 maximum"),
    "prompt bytes": (lambda: plain(prompt=long_text()), f"prompt: {TOO_LARGE}"),
    "prompt bytes in parts": (lambda: plain(prompt=["a" * PROMPT_BYTES, 5, "a"]), f"prompt: {TOO_LARGE}"),
    "bytes of many prompts": (lambda: plain(prompt=["a" * MIB] * 50), f"too long: {2 * MIB} bytes"),
    "suffix bytes": (
        lambda: ("/v1/completions", {"prompt": "a", "suffix": long_text()}),
        f"suffix: {TOO_LARGE}",
    ),
    "prompt of the largest body": (lambda: plain(prompt="a" * (64 * MIB - 100)), "context_length_exceeded"),
    "chat tokens in the most bytes": (
        lambda: chat(messages=[{"role": "user", "content": "a" * (PROMPT_BYTES - 100)}]),
        "tokens > 8192 maximum",
    ),
    "chat bytes": (lambda: chat(messages=long_turn()), f"messages: {TOO_LARGE}"),
    "Anthropic's chat bytes": (lambda: ("/v1/messages", {"messages": long_turn()}), TOO_LARGE),
    "response input bytes": (lambda: ("/v1/responses", {"input": long_text()}), TOO_LARGE),
    "bytes to embed": (lambda: ("/v1/embeddings", {"input": ["a", long_text()]}), f"input[1]: {TOO_LARGE}"),
    "messages": (lambda: chat(messages=HELLO * 65537), "limit of 65536"),
    "names of results": (lambda: chat(messages=many_results("a" * 500_000)), "names and ids must be"),
    "JSON in the arguments of calls": (
        lambda: ("/apply-template", {"messages": calls_with("[" + "{}," * 2000 + "0]")}),
        "limit of 1048576 strings",
    ),
    "JSON in a schema's text": (
        lambda: plain(json_schema="[" + "{}," * MIB + "0]"),
        "limit of 1048576 strings",
    ),
    "dry samplers": (lambda: plain(samplers=["dry"] * 3), "2, not 3"),
    "tools": (lambda: chat(tools=[{"name": f"t{index}"} for index in range(4097)]), "limit of 4096"),
    "Anthropic's tools": (
        lambda: ("/v1/messages", {"messages": HELLO, "tools": [{}] * 4097}),
        "limit of 4096",
    ),
    "Anthropic's messages": (lambda: ("/v1/messages", {"messages": [{}] * 65537}), "limit of 65536"),
    "letters of samplers": (lambda: plain(samplers="k" * 10 * MIB), "limit of 64"),
    "patterns of all tools": (lambda: chat(tools=hard_tools()), "105000000 steps to compile"),
    "template variables": (
        lambda: chat(chat_template_kwargs=dict.fromkeys(range(1025), 1)),
        "1024 variables",
    ),
    "choices": (lambda: plain(n=129), "128, not 129"),
    "prompts": (lambda: plain(prompt=["a"] * 4097), "4096 items, not 4097"),
    "results": (lambda: plain(prompt=["a"] * 241, n=17), "more than 4096 completions"),
    "likeliest tokens": (lambda: plain(n_probs=1025), "1024, not 1025"),
    "likeliest tokens of a response": (
        lambda: ("/v1/responses", {"input": "a", "top_logprobs": 21}),
        "20, not 21",
    ),
    "echoed log-probabilities": (
        lambda: ("/v1/completions", {"prompt": [5] * 1025, "echo": True, "logprobs": 1024, "max_tokens": 0}),
        "1048576",
    ),
    "slot": (lambda: plain(id_slot=1024), "1023, not 1024"),
    "stop strings": (lambda: plain(stop=["a"] * 1025), "limit of 1024"),
    "stop tokens": (lambda: plain(stop_token_ids=[5] * 1025), "limit of 1024"),
    "stop tokens of many prompts": (
        lambda: plain(prompt=["a"] * 4096, stop_token_ids=[5] * 150_000),
        "limit of 1024",
    ),
    "empty stops of many prompts": (lambda: plain(prompt=["a"] * 4096, stop=[""] * 1024), "more than 16 MiB"),
    "biases of many prompts": (
        lambda: plain(prompt=["a"] * 4096, logit_bias=[[5, 1]] * 1024),
        "logit_bias: the",
    ),
    "path of a response field": (lambda: plain(response_fields=["a" * 257]), "256, not 257"),
    "pieces of a text": (
        lambda: ("/tokenize", {"content": "a" * 10 * MIB, "with_pieces": True}),
        "at most 8 MiB",
    ),
    "prompt of the largest body, with escapes": (
        lambda: plain(prompt='é "a"\n' * (4 * MIB)),
        "context_length_exceeded",
    ),
    "stop bytes": (lambda: plain(stop="a" * (MIB + 1), n=16), "more than 16 MiB"),
    "biased tokens": (lambda: plain(logit_bias=[["a" * 65536, 1]] * 16 + [[5, 1]]), "1048576 tokens"),
    "biased text": (lambda: plain(logit_bias=[["a" * 65537, 1]]), "limit of 65536 bytes"),
    "preserved tokens": (lambda: plain(preserved_tokens=["a"] * 1025), "limit of 1024"),
    "preserved text": (lambda: plain(preserved_tokens=["a" * 65537]), "limit of 65536 bytes"),
    "response fields": (lambda: plain(response_fields=["a"] * 257), "limit of 256"),
    "triggers": (
        lambda: plain(grammar="root ::= .", grammar_lazy=True, grammar_triggers=[{"value": "a"}] * 65),
        "from 1 to 64",
    ),
    "pictures": (
        lambda: plain(prompt={"prompt_string": "a", "multimodal_data": [PICTURE] * 1025}),
        "at most 1024 pictures",
    ),
}


def waiting_or_running(server):
    metrics = server.metrics()
    return metrics["llamacpp:requests_processing"] + metrics["llamacpp:requests_deferred"]


def cpu_seconds(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@pytest.mark.parametrize("name", CASES)
def test_request_refusal(capped, record_property, name):
    make, expected = CASES[name]
    start = cpu_seconds(capped)
    assert expected in capped.refusal(*make())
    record_property("seconds", cpu_seconds(capped) - start)  # for bench/growth.py


def test_body_and_headers(capped):
    assert "64 MiB" in capped.refusal(CHAT, b"", 413, headers={"Content-Length": 64 * MIB + 1})
    assert "65536 bytes" in capped.refusal(CHAT, b"{}", headers={"X-Long": "a" * 65536})


def test_a_text_too_large_to_read_can_be_tokenized(capped):
    error = capped.ask(*plain(prompt=long_text()), 400)["error"]
    assert (error["type"], error["param"]) == ("exceed_context_size_error", "prompt")
    assert len(capped.post("/tokenize", content=long_text())["tokens"]) == PROMPT_BYTES + 1
    assert capped.post("/v1/messages/count_tokens", messages=long_turn())["input_tokens"] > PROMPT_BYTES
    assert long_text() in capped.post("/apply-template", messages=long_turn())["prompt"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_a_body_in_utf16_is_named(capped, encoding):
    assert "UTF-16" in capped.refusal("/tokenize", '{"content": "é"}'.encode(encoding))


@pytest.mark.parametrize(
    ("flag", "most"), [("--max-body", 4096), ("--parallel", 4096), ("--threads-http", 1024)]
)
def test_flags(flag, most):
    assert f"{most}, not {most + 1}" in start_error(flag, most + 1)


def test_a_template_that_recurses_on_a_list_of_types_gets_simpler_tools():
    template = (
        "{% macro show(type) %}{{ type if type is string else show(type) }}{% endmacro %}"
        "{% for tool in tools or [] %}<tool_call></tool_call>{{ tool.function.description }}"
        "{% for name, field in tool.function.parameters.properties.items() %}"
        "{{ name }}: {{ show(field.type) }}"
        "{% endfor %}{% endfor %}{% for message in messages %}{{ message.content }}{% endfor %}"
    )

    def asking(field):
        tool = {"name": "f", "parameters": {"type": "object", "properties": {"x": field}}}
        return {"messages": HELLO, "tools": [tool]}

    with running("--chat-template", template) as server:
        assert "x: integer" in server.ask("/apply-template", asking({"type": ["integer", "null"]}))["prompt"]
        wide = {"anyOf": [dict.fromkeys(map(str, range(256))) | {"type": "string"}]}
        assert "256, not 257" in server.refusal("/apply-template", asking(wide))


@pytest.mark.parametrize("field", ["dynatemp_exponent", "tfs_z", "mirostat_tau", "mirostat_eta", "top_p"])
def test_a_setting_out_of_range_goes_by_its_field(capped, field):
    assert capped.ask(*plain(**{field: -2}), 400)["error"]["param"] == field


def test_a_stop_token_out_of_range_goes_by_its_field(capped):
    assert capped.ask(*plain(stop_token_ids=[1 << 20]), 400)["error"]["param"] == "stop_token_ids"


@pytest.mark.parametrize("prompts", [1, 8])
def test_pixels_of_a_request_are_counted_before_any_is_decoded(prompts):
    jpeg = bytearray((ROOT / "tests/fixtures/images/progressive.jpg").read_bytes())
    sizes = jpeg.index(b"\xff\xc2") + 5
    jpeg[sizes : sizes + 4] = (8000).to_bytes(2, "big") * 2  # its scans now end too soon
    count = 40 // prompts
    prompt = {
        "prompt_string": "<__media__>" * count,
        "multimodal_data": [base64.b64encode(jpeg).decode()] * count,
    }
    with running(model="../vision/qwen2vl") as server:
        assert "2147483648 pixels in all" in server.refusal(*plain(prompt=[prompt] * prompts))


def test_resized_pictures_are_counted_before_any_is_decoded():
    jpeg = bytearray((ROOT / "tests/fixtures/images/progressive.jpg").read_bytes())
    sizes = jpeg.index(b"\xff\xc2") + 5
    jpeg[sizes : sizes + 4] = (1000).to_bytes(2, "big") * 2  # its scans now end too soon
    prompt = {"prompt_string": "<__media__>", "multimodal_data": [base64.b64encode(jpeg).decode()]}
    with running(
        "--image-min-tokens", 16000, "--image-max-tokens", 16384, model="../vision/qwen2vl"
    ) as server:
        assert "over 1024 MiB of pixels" in server.refusal(*plain(prompt=[prompt] * 1024))


def test_pieces_of_a_reply(capped):
    body = {
        "content": capped.post("/tokenize", content="<|im_start|>")["tokens"][-1:] * 7 * MIB,
        "with_pieces": True,
    }
    assert "limit of 256 MiB" in capped.refusal("/tokenize", body)


def test_numbers_of_a_reply():
    with running("--pooling", "none") as server:
        assert "limit of 67108864 numbers" in server.refusal("/embedding", {"input": ["a" * 8000] * 270})


def test_a_conversation_too_large_is_not_stored(capped):
    body = {"input": [{"role": "user", "content": "a", "other": "a" * 33 * MIB}], "max_output_tokens": 1}
    first = capped.ask("/v1/responses", body)["id"]
    second = capped.ask("/v1/responses", body | {"previous_response_id": first})["id"]
    assert capped.ask(f"/v1/responses/{first}")["id"] == first
    assert "not stored" in capped.refusal(f"/v1/responses/{second}", status=404)


def test_logprobs_do_not_fill_a_stored_conversation():
    with running("--override-kv", "llama.context_length=int:16384", "-c", 16384) as server:
        body = {"input": "a", "top_logprobs": 20, "grammar": "root ::= [a-z]{9000}"}
        first = server.ask("/v1/responses", body)
        assert len(first["output"][0]["content"][0]["logprobs"]) == 9000
        assert server.post("/v1/responses/input_tokens", input="a", previous_response_id=first["id"])


def test_what_waiting_responses_hold_counts_as_their_bodies():
    endless = ["--context-shift", "--ignore-eos", "--metrics"]
    with running("--max-body", 1, "-np", 1, *endless) as server:
        body = {"input": "a", "metadata": {"a": "a" * (MIB - 1000)}}
        held = []
        for count in range(8):
            held.append(server.send("/v1/responses", body))
            wait_until(lambda count=count: waiting_or_running(server) == count + 1)
        assert "too many large requests" in server.refusal("/v1/responses", body, 429)
        assert server.post("/tokenize", content="a" * 20_000)["tokens"]
        for connection in held:
            connection.close()
        wait_until(lambda: waiting_or_running(server) == 0)
        assert server.ask("/v1/responses", body | {"max_output_tokens": 1})["metadata"] == body["metadata"]


def test_copies_of_a_query():
    with running(model="bert-reranker") as server:
        body = {"query": " " * (16 * 1024 + 1), "documents": ["a"] * 4096}
        assert "limit of 64 MiB" in server.refusal("/v1/rerank", body)


def test_many_tools_may_have_costly_patterns():
    tags = [rf"^[\p{{L}}\p{{Z}}\p{{N}}_.:/=+\-@]{{1,{256 + index}}}$" for index in range(100)]
    tools = tools_with(tags + ["^[ab]*a[ab]{12}$"] * 100)
    with running("-c", 32768, "--override-kv", "llama.context_length=int:32768") as server:
        assert server.ask(*chat(tools=tools, tool_choice="required"))["choices"]
