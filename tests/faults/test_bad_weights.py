"""Models with a NaN or an infinity among their weights."""

import json
import shutil
import struct
import subprocess

import pytest
from running import CAT, MODELS, SURI, ids, running, say

BFLOAT = {"nan": b"\xc0\x7f", "inf": b"\x80\x7f", "-inf": b"\x80\xff"}
EMBEDDING = "model.embed_tokens.weight"
BAD_TOKEN = 3  # the byte 0, which no text here has


def spoil(source, target, tensor, value="nan", row=0, unties=False):
    """A copy of a folder with one bad weight. If it `unties`, the output layer is a tensor of its own."""
    shutil.copytree(MODELS / source, target)
    whole = (target / "model.safetensors").read_bytes()
    size = struct.unpack_from("<Q", whole)[0]
    header, data = json.loads(whole[8 : 8 + size]), bytearray(whole[8 + size :])
    if unties:
        start, end = header[EMBEDDING]["data_offsets"]
        header["lm_head.weight"] = header[EMBEDDING] | {"data_offsets": [len(data), len(data) + end - start]}
        data += data[start:end]
        config = json.loads((target / "config.json").read_text())
        (target / "config.json").write_text(json.dumps(config | {"tie_word_embeddings": False}))
    assert header[tensor]["dtype"] == "BF16"
    place = header[tensor]["data_offsets"][0] + 2 * row * header[tensor]["shape"][-1]
    data[place : place + 2] = BFLOAT[value]
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    (target / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)
    return target


def serving(model, *flags):
    # The later -m holds.
    return running("-m", model, "-c", 512, "-dev", "none", *flags, model="../")


def refusal(server, path, **body):
    message = server.refusal(path, body, status=500)
    assert "the model gave" in message
    return message


SAMPLERS = [
    {"temperature": 0},
    {"samplers": []},
    {"samplers": ["top_k"], "top_k": 3},
    {"samplers": ["top_p"], "top_p": 0.5},
    {"samplers": ["min_p"], "min_p": 0.1},
    {"samplers": ["typ_p"], "typical_p": 0.5},
    {"samplers": ["tfs_z"], "tfs_z": 0.5},
    {"samplers": ["top_n_sigma"], "top_n_sigma": 1},
    {"samplers": ["xtc"], "xtc_probability": 1, "xtc_threshold": 0.001},
    {"samplers": ["infill"]},
    {"samplers": ["temperature"], "temperature": 0.5},
    {"samplers": ["temperature"], "dynatemp_range": 0.5},
    {"samplers": ["penalties", "dry"], "repeat_penalty": 2, "presence_penalty": 1, "dry_multiplier": 1},
    {"mirostat": 1},
    {"mirostat": 2},
    {"n_probs": 3},
    {"n_probs": 3, "post_sampling_probs": True},
]


def test_one_bad_logit_stops_every_sampler(has_server, tmp_path):
    with serving(spoil("qwen2", tmp_path / "model", "lm_head.weight", row=100, unties=True)) as server:
        for sampler in SAMPLERS:
            assert "token 100" in refusal(server, "/completion", prompt=[100, 100, 100], **sampler)
        refusal(server, "/v1/completions", prompt=[5, 6], echo=True, logprobs=1, max_tokens=0)
        assert server.events("/completion", prompt="Hi")[-1]["error"]["code"] == 500
        # A token that cannot be chosen does no harm.
        assert server.post("/completion", prompt="Hi", grammar=say("HI"))["content"] == "HI"


@pytest.mark.parametrize(
    ("model", "value", "flags"),
    [
        ("qwen2", "inf", ["-ctk", "q8_0", "-ctv", "q4_0"]),
        ("gemma3", "nan", []),
        ("mixtral", "-inf", []),
        ("granitehybrid", "nan", []),
        ("../drafting/qwen35", "nan", []),
    ],
)
def test_a_bad_token_leaves_nothing_for_other_requests(has_server, tmp_path, model, value, flags):
    """They run beside it, take over its pages and slots, and resume its start, here and from the disk."""
    start = [token for token in ids(270) if token != BAD_TOKEN]
    prompts = [start + [7, 8], start[:100] + [9], [10, 11]]

    def replies(server):
        found = [server.greedy(prompt, logit_bias=[[BAD_TOKEN, False]]) for prompt in prompts]
        return [reply["completion_probabilities"] for reply in found]

    flags = [*flags, "--cache-dir", tmp_path / "cache"]
    bad = spoil(model, tmp_path / "model", EMBEDDING, value, BAD_TOKEN, unties=True)
    with serving(bad, *flags[:-2]) as server:
        usual = replies(server)
    with serving(bad, *flags) as server:
        for more in ({}, {"grammar": say("Some text")}, {"json_schema": CAT}, {"n_probs": 2}):
            refusal(server, "/completion", prompt=start + [BAD_TOKEN] + start[:70], **more)
        refusal(server, "/v1/embeddings", input=[BAD_TOKEN] * 500)
        beside = [server.send("/completion", {"prompt": [BAD_TOKEN] * size}) for size in (1, 30, 200)]
        assert replies(server) == usual
        assert [connection.getresponse().status for connection in beside] == [500] * 3
        server.stop()
    with serving(bad, *flags) as server:
        assert replies(server) == usual


def run(*arguments):
    done = subprocess.run([SURI, *map(str, arguments), "-dev", "none"], capture_output=True, timeout=300)
    return done.returncode, done.stdout, done.stderr.decode()


@pytest.mark.parametrize("value", ["nan", "inf"])
def test_a_bad_drafter_changes_no_reply(tmp_path, value):
    ask = ["-p", "Hi", "-n", 40, "-s", 1, "--ignore-eos"]
    usual = run("run", "-m", MODELS / "../drafting/qwen35", *ask)
    layer = spoil("../drafting/qwen35", tmp_path / "layer", "mtp.fc.weight", value)
    drafter = spoil("qwen35", tmp_path / "drafter", "model.norm.weight", value)
    assert usual[0] == 0
    assert run("run", "-m", layer, *ask) == usual
    assert run("run", "-m", MODELS / "../drafting/qwen35", "-md", drafter, *ask) == usual


@pytest.mark.parametrize(
    ("model", "tensor", "value"),
    [
        ("qwen2", "model.layers.1.mlp.down_proj.weight", "inf"),
        ("qwen2", "model.layers.0.self_attn.k_proj.weight", "nan"),
        ("mixtral", "model.layers.0.block_sparse_moe.gate.weight", "nan"),
    ],
)
def test_each_command_says_so_and_writes_nothing(tmp_path, model, tensor, value):
    bad = spoil(model, tmp_path / "model", tensor, value)
    (tmp_path / "text").write_text("Some words to measure. " * 3)
    output = tmp_path / "output"
    for arguments in (
        ["run", "-p", "Hi", "-n", 3, "--prompt-cache", output],
        ["embed", "-p", "Hi"],
        ["perplexity", "-f", tmp_path / "text", "-c", 32],
        ["imatrix", "-f", tmp_path / "text", "-c", 32, "-o", output],
    ):
        status, printed, message = run(*arguments, "-m", bad)
        assert (status, printed.strip(), output.exists()) == (1, b"", False), message
        assert any(word in message.splitlines()[-1] for word in ("nan", "inf", "finite", "NaN")), message


def test_a_reranker_gives_no_bad_score(has_server, tmp_path):
    with serving(spoil("bert-reranker", tmp_path / "model", "classifier.weight")) as server:
        refusal(server, "/rerank", query="cat", documents=["a cat", "a dog"])
        assert len(server.post("/v1/embeddings", input="a cat")["data"]) == 1
