import math

import pytest

import suri
from support import GREEDY, LLAMA, load

CYCLE = {}
CYCLE["not"] = CYCLE
DEEP = {}
for _ in range(5_000):
    DEEP = {"not": DEEP}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
AUDIO = {"type": "input_audio", "input_audio": {"format": "wav", "data": "AAAA"}}


@pytest.mark.parametrize(
    ("options", "error", "text"),
    [
        ({"temprature": 1}, TypeError, "temprature"),
        ({"add_special": True}, TypeError, "add_special"),
        ({"temperature": "hot"}, TypeError, "temperature must be float, not str"),
        ({"max_tokens": 1.5}, TypeError, "max_tokens"),
        ({"max_tokens": True}, TypeError, "max_tokens"),
        ({"ignore_eos": 1}, TypeError, "ignore_eos"),
        ({"stop": [1]}, TypeError, "each item of stop"),
        ({"schema": "{}"}, TypeError, "schema"),
        ({"logit_bias": {1.5: 1}}, TypeError, "logit_bias"),
        ({"chat_template_kwargs": {"a": object()}}, TypeError, "chat_template_kwargs"),
        ({"temperature": math.nan}, ValueError, "temperature"),
        ({"top_p": 7}, ValueError, "top.p"),
        ({"max_tokens": 10**30}, ValueError, "max_tokens"),
        ({"logit_bias": {10**6: 1}}, ValueError, "1000000"),
        ({"stop": "\ud800"}, ValueError, "stop"),
        ({"schema": CYCLE}, ValueError, "schema"),
        ({"schema": DEEP}, ValueError, "schema|deep"),
        ({"grammar": "root ::= missing"}, ValueError, "missing"),
        ({"grammar": 'root ::= "a"', "regex": "a"}, ValueError, "one"),
        ({"adapters": ["adapter.gguf"]}, TypeError, "each item of adapters must be Adapter"),
        ({"audio": b"RIFF"}, suri.UnsupportedError, "not supported"),
    ],
)
def test_wrong_options(model, options, error, text):
    with pytest.raises(error, match=text):
        model.chat("a", **options)


@pytest.mark.parametrize(
    ("method", "arguments", "error", "text"),
    [
        ("chat", [None], TypeError, "messages"),
        ("chat", [{"role": "user"}], TypeError, "messages"),
        ("chat", [["Hi"]], TypeError, "each item of messages"),
        ("chat", [[{"content": "a"}]], ValueError, "role"),
        ("chat", [[{"role": "user", "content": [IMAGE]}]], suri.UnsupportedError, "picture|image"),
        ("chat", [[{"role": "user", "content": [AUDIO]}]], suri.UnsupportedError, "not supported"),
        ("complete", [b"bytes"], TypeError, "prompt"),
        ("complete", [[999]], ValueError, "999"),
        ("complete", ["a" * 5000], suri.LimitError, "context"),
        ("astream_complete", [1], TypeError, "prompt"),
        ("embed", [[1, 2]], TypeError, "inputs"),
        ("embed", ["\udc80"], ValueError, "surrogate"),
        ("rerank", ["q", "one text"], TypeError, "documents"),
        ("rerank", ["q", ["a"]], (ValueError, suri.UnsupportedError), "classifier|rerank"),
        ("tokenize", [None], TypeError, "text"),
        ("tokenize", ["\ud800"], ValueError, "surrogate"),
        ("detokenize", [[2**32 + 5]], ValueError, "out of range"),
        ("detokenize", [[-1]], ValueError, "-1"),
        ("detokenize", [[1.0]], TypeError, "tokens"),
        ("save_state", ["a\0b"], ValueError, "NUL"),
        ("load_state", [3], TypeError, "path"),
        ("load_state", [LLAMA / "absent"], FileNotFoundError, "absent"),
        ("load_state", [LLAMA / "config.json"], suri.FormatError, "state"),
    ],
)
def test_wrong_arguments(model, method, arguments, error, text):
    with pytest.raises(error, match=text):
        getattr(model, method)(*arguments)
    assert model.complete("still usable", **GREEDY).tokens


@pytest.mark.parametrize(
    ("options", "error", "text"),
    [
        ({"path": None}, TypeError, "path"),
        ({"path": f"{LLAMA}\0"}, ValueError, "NUL"),
        ({"path": "\ud800"}, ValueError, "path"),
        ({"path": LLAMA / "absent"}, FileNotFoundError, "absent"),
        ({"path": LLAMA / "logits.npy"}, suri.FormatError, "logits.npy"),
        ({"n_ctx": 1}, TypeError, "n_ctx"),
        ({"context": 2**32 + 64}, ValueError, "context"),
        ({"threads": -2}, ValueError, "thread count"),
        ({"rope_base": math.nan}, ValueError, "rope_base"),
        ({"key_type": "f16\0"}, ValueError, "key_type"),
        ({"on_progress": 1}, TypeError, "on_progress"),
        ({"overrides": {"a": []}}, TypeError, "overrides"),
        ({"draft_max": -1}, ValueError, "draft"),
    ],
)
def test_wrong_loads(options, error, text):
    with pytest.raises(error, match=text):
        load(**options)


def test_a_state_file_that_cannot_be_written(model, tmp_path):
    model.complete("a", **GREEDY)
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="file"):
        model.save_state(tmp_path / "file" / "state")


def test_none_for_an_unsupported_option_counts_as_absent(model):
    assert model.complete("a", max_tokens=1, adapters=None).usage.completion_tokens == 1
