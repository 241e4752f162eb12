"""The official clients, each in a streamed conversation with a tool and a real model."""

import json
import os
import subprocess
from pathlib import Path

import anthropic
import openai
import pytest

SURI = os.environ.get("SURI", Path(__file__).resolve().parents[2] / "build/suri")
CITY = {
    "type": "object",
    "properties": {"city": {"type": "string", "maxLength": 20}},
    "required": ["city"],
    "additionalProperties": False,
}
TOOL = {"name": "get_weather", "description": "The weather in a city."}
QUESTION = {"role": "user", "content": "What is the weather in Paris?"}
RESULT = "It is sunny and 21 degrees in Paris."


@pytest.fixture(scope="module")
def url():
    flags = "-hf HuggingFaceTB/SmolLM2-135M-Instruct --quant q8_0 --port 0 --temp 0 -n 80 --api-key sesame"
    with subprocess.Popen([SURI, "serve", *flags.split()], stderr=subprocess.PIPE, text=True) as process:
        try:
            yield next(line.split()[-1] for line in process.stderr if "listening on" in line)
        finally:
            process.kill()


@pytest.fixture
def openai_client(url):
    # It then checks each response against the types of the specification.
    return openai.OpenAI(
        base_url=f"{url}/v1", api_key="sesame", max_retries=0, _strict_response_validation=True
    )


def test_chat_completions(openai_client, report):
    tools = [{"type": "function", "function": {**TOOL, "parameters": CITY, "strict": True}}]

    def turn(messages, choice):
        ask = {
            "messages": messages,
            "tools": tools,
            "tool_choice": choice,
            "stream_options": {"include_usage": True},
        }
        with openai_client.chat.completions.stream(model="any", **ask) as stream:
            text = "".join(event.delta for event in stream if event.type == "content.delta")
            return text, stream.current_completion_snapshot

    message = turn([QUESTION], "required")[1].choices[0].message
    (call,) = message.tool_calls
    assert json.loads(call.function.arguments) == {"city": "Paris"}
    text, reply = turn(
        [QUESTION, message, {"role": "tool", "tool_call_id": call.id, "content": RESULT}], "none"
    )
    report(f"chat completions: {text!r}")
    assert text == reply.choices[0].message.content and "Paris" in text
    assert reply.usage.prompt_tokens_details.cached_tokens > 50


def test_responses(openai_client):
    ask = {"model": "any", "tools": [{"type": "function", **TOOL, "parameters": CITY, "strict": True}]}
    with openai_client.responses.stream(input=[QUESTION], tool_choice="required", **ask) as stream:
        first = stream.get_final_response()
    (call,) = first.output
    assert json.loads(call.arguments) == {"city": "Paris"}
    result = [{"type": "function_call_output", "call_id": call.call_id, "output": RESULT}]
    events = list(
        openai_client.responses.create(
            input=result, previous_response_id=first.id, tool_choice="none", stream=True, **ask
        )
    )
    text = "".join(event.delta for event in events if event.type == "response.output_text.delta")
    assert text == events[-1].response.output_text and "Paris" in text


def test_messages(url):
    client = anthropic.Anthropic(
        base_url=url, api_key="sesame", max_retries=0, _strict_response_validation=True
    )
    ask = {"model": "any", "tools": [{**TOOL, "input_schema": CITY}]}
    with client.messages.stream(
        messages=[QUESTION], tool_choice={"type": "any"}, max_tokens=80, **ask
    ) as stream:
        first = stream.get_final_message()
    (call,) = first.content
    assert (first.stop_reason, call.input) == ("tool_use", {"city": "Paris"})
    result = {"type": "tool_result", "tool_use_id": call.id, "content": RESULT}
    messages = [
        QUESTION,
        {"role": "assistant", "content": first.content},
        {"role": "user", "content": [result]},
    ]
    with client.messages.stream(
        messages=messages, tool_choice={"type": "none"}, max_tokens=80, **ask
    ) as stream:
        text = "".join(stream.text_stream)
        usage = stream.get_final_message().usage
    assert "Paris" in text
    counted = client.messages.count_tokens(messages=messages, **ask).input_tokens
    assert counted == usage.input_tokens + usage.cache_read_input_tokens
