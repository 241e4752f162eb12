"""Small files that declare much work. Each would take many minutes or gigabytes by the plain method."""

import ctypes.util
import json
import os
import shutil
import struct
import subprocess

import pytest
from gguf_files import ARRAY, F32, STRING, U8, U32, string, write_gguf

RUN = ["run", "-p", "a", "-n", 1, "-no-cnv", "-t", 1, "-dev", "none", "-m"]


@pytest.fixture
def capped(suri, launcher):
    def run(*words):
        command = [*launcher, suri.path, *map(str, words)]
        done = subprocess.run(command, input=b"", capture_output=True, timeout=120, check=False)
        return done.returncode, done.stderr.decode()

    return run


def named(architecture):
    return {"general.architecture": (STRING, string(architecture))}


def zero_model(path, architecture="llama", layers=1, width=2, experts=0, counts=None, more=None):
    counts = {"block_count": layers, "context_length": 1 << 17, "embedding_length": width} | (counts or {})
    counts |= {"attention.head_count": 1, "attention.key_length": 2, "attention.value_length": 2}
    counts |= {"feed_forward_length": 1, "expert_count": experts, "expert_used_count": min(experts, 1)}
    keys = named(architecture) | {
        f"{architecture}.{k}": (U32, struct.pack("<I", v)) for k, v in counts.items()
    }
    keys[f"{architecture}.attention.layer_norm_rms_epsilon"] = (F32, struct.pack("<f", 1e-5))
    keys["tokenizer.ggml.model"] = (STRING, string("llama"))
    keys["tokenizer.ggml.tokens"] = (ARRAY, struct.pack("<IQ", STRING, 4) + b"".join(map(string, "?<>a")))
    shapes = {"attn_norm": (width,), "ffn_norm": (width,), "attn_output": (2, width)}
    shapes |= {f"attn_{name}": (width, 2) for name in "qkv"}
    for name, shape in {"ffn_gate": (width, 1), "ffn_up": (width, 1), "ffn_down": (1, width)}.items():
        shapes |= {f"{name}_exps": (*shape, experts)} if experts else {name: shape}
    if experts:
        shapes["ffn_gate_inp"] = (width, experts)
    tensors = {
        f"blk.{layer}.{name}.weight": shape for layer in range(layers) for name, shape in shapes.items()
    }
    tensors |= {"token_embd.weight": (width, 4), "output_norm.weight": (width,)}
    return write_gguf(path, keys, tensors | (more or {}))


def test_experts(capped, tmp_path):
    assert capped(*RUN, zero_model(tmp_path / "a.gguf", experts=4096))[0] == 0
    status, message = capped(*RUN, zero_model(tmp_path / "a.gguf", experts=4097))
    assert status == 1 and "llama.expert_count is 4097, over the limit of 4096" in message


def test_skipped_layers_of_many_tensors(capped, tmp_path):
    counts = {"block_count": 4096, "nextn_predict_layers": 4095}
    skipped = {f"blk.{1 + index % 4095}.{index}": (0,) for index in range(100_000)}
    assert capped(*RUN, zero_model(tmp_path / "a.gguf", "qwen2", counts=counts, more=skipped))[0] == 0
    status, message = capped(
        *RUN, zero_model(tmp_path / "a.gguf", "qwen2", counts=counts, more={"blk.10x": (0,)})
    )
    assert status == 1 and "'blk.10x' has no place" in message


def test_copies_of_a_shared_factor(capped, launcher, tmp_path):
    if not launcher:
        pytest.skip("a sanitizer allows no cap")
    model = zero_model(tmp_path / "a.gguf", width=512, experts=256)
    name = "blk.0.ffn_up_exps.weight"
    factors = {f"{name}.lora_a": (512, 2048), f"{name}.lora_b": (2048, 1, 256)}
    lora = write_gguf(
        tmp_path / "b.gguf", named("llama") | {"adapter.type": (STRING, string("lora"))}, factors
    )
    status, message = capped(*RUN, model, "--lora", lora)
    assert status == 1 and f"b.gguf: tensor '{name}.lora_a': its copies for 256 experts" in message


def test_empty_pages_of_a_state(capped, tmp_path):
    model = zero_model(tmp_path / "a.gguf", layers=1024, counts={"attention.sliding_window": 64})
    state = tmp_path / "state"
    assert capped(*RUN, model, "-c", 1 << 17, "--prompt-cache", state)[0] == 0
    length = 100_001
    pages = range(2)  # of the sequence's window; each snapshot then has one of its own
    numbers = [length, 0, 0, length - 1, *[3] * length, *range(length), length, *[1] * (length - 2)]
    numbers += [length - 63, *pages, *(n for page in range(length - 2) for n in (0, len(pages) + page))]
    numbers += [0, 0] * (len(pages) + length - 2)
    content = state.read_bytes()[:40] + bytes(8) + struct.pack(f"<{len(numbers)}i", *numbers)
    checksum = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH3_64bits
    checksum.restype = ctypes.c_uint64
    state.write_bytes(content + struct.pack("<Q", checksum(content, ctypes.c_size_t(len(content)))))
    status, message = capped(*RUN, model, "-c", 1 << 17, "--prompt-cache", state)
    assert status == 1 and "a page lacks some of its rows" in message


def test_quantizing_many_tensors(capped, tmp_path):
    tensors = {f"blk.{index:07}.weight": (2, 2) for index in range(200_000)}
    model = write_gguf(tmp_path / "a.gguf", named("llama"), tensors)
    assert capped("quantize", model, tmp_path / "b.gguf", "F16", "--dry-run")[0] == 0


def test_splitting_many_keys(capped, tmp_path):
    keys = named("llama") | {f"k{index:016}": (U8, b"\0") for index in range(200_000)}
    model = write_gguf(tmp_path / "a.gguf", keys, {f"t{index}": (0,) for index in range(60_000)})
    assert capped("split", model, tmp_path / "b", "--split-max-tensors", 1, "--dry-run")[0] == 0


def test_alignment(capped, tmp_path):
    def split(alignment):
        keys = named("llama") | {"general.alignment": (U32, struct.pack("<I", alignment))}
        model = write_gguf(tmp_path / "a.gguf", keys, {f"t{index}": (0,) for index in range(2000)}, alignment)
        return capped("split", model, tmp_path / "b", "--split-max-tensors", 1, "--dry-run")

    assert split(2 << 20)[0] == 0
    cause = "key 'general.alignment' is 4194304, over the limit of 2097152"
    assert f"{tmp_path / 'b'}: {cause}" in split(4 << 20)[1]


@pytest.mark.parametrize(
    "name",
    [
        "config.json",
        "generation_config.json",
        "tokenizer.json",
        "tokenizer_config.json",
        "chat_template.jinja",
    ],
)
def test_a_pipe_in_a_folder(capped, fixtures, tmp_path, name):
    model = shutil.copytree(fixtures / "models/llama", tmp_path / "model")
    (model / name).unlink(missing_ok=True)
    os.mkfifo(model / name)
    status, message = capped("run", "-m", model, "-p", "a", "-n", 1, "-st")
    assert status == 1 and f"{name}: cannot open: not a regular file" in message


@pytest.mark.parametrize("other", ["./a.safetensors", "link.safetensors"])
def test_a_shard_under_two_names(capped, tmp_path, other):
    (tmp_path / "a.safetensors").write_bytes(struct.pack("<Q", 8) + b"{}      ")
    (tmp_path / "link.safetensors").symlink_to("a.safetensors")
    index = {"weight_map": {"a": "a.safetensors", "b": other}}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    status, message = capped("info", "-m", tmp_path)
    assert status == 1 and "lists this file under two names" in message
