"""Whatever the placement, the results are the CPU's."""

import json
import re

import pytest
from commands import Machine
from running import MODELS


@pytest.mark.parametrize(
    ("model", "count", "flags"),
    [
        ("llama", 1, ""),
        ("llama", 1, "-ngl 2"),
        ("llama", 2, "-ts 1,2"),
        ("llama", 2, "-ts 1,0 -ot ffn_up=CPU,attn_q=Vulkan1"),
        ("mixtral", 1, "--cpu-moe"),
    ],
)
def test_logits(cards, model, count, flags):
    assert cards(count).check_logits(*flags.split(), model=model) == ""


def test_a_lora_on_a_split_model(cards):
    cards().check_logits("-ngl", 2, common=["--lora", MODELS.parent / "adapters/llama.gguf"])


def test_a_draft_model(cards):
    text, timings = cards().reply("-md", MODELS / "llama", "--spec-type", "draft-simple", "-n", 30)
    assert int(re.search(r"(\d+) accepted", timings)[1]) > 0
    assert text == cards().reply("-dev", "none", "-n", 30)[0]


def test_a_picture(cards):
    def reply(*flags):
        return cards().reply(*flags, model="../vision/smolvlm")[0]

    picture = ["--image", MODELS.parent / "vision/wide.png"]
    assert reply(*picture) == reply(*picture, "-dev", "none") != reply("-dev", "none")


@pytest.mark.parametrize("model", ["llama", "qwen35"])
@pytest.mark.parametrize(("writer", "reader"), [("none", "Vulkan0"), ("Vulkan0", "none")])
def test_a_state_file_moves_between_devices(cards, tmp_path, model, writer, reader):
    cache = ["--prompt-cache", tmp_path / "state"]
    written, _ = cards().reply(*cache, "-dev", writer, model=model)
    read, timings = cards().reply(*cache, "-dev", reader, model=model)
    tokens, cached = map(int, re.search(r"prompt: (\d+) tokens, (\d+) cached", timings).groups())
    assert (read, cached) == (written, tokens - 1)


def test_bench_gives_a_share_of_the_bandwidth_and_a_profile(cards):
    def bench(*flags):
        usual = ["-p", 16, "-n", 4, "-r", 1, "-t", 1, "-o", "json", "--profile"]
        return json.loads(cards().run("bench", "-m", MODELS / "llama", *usual, *flags)[0])

    prompt, decode = bench()
    assert decode["backends"].startswith("Vulkan0")
    assert decode["share_of_limit"] > 0 and decode["limit_bytes_per_s"] > 0
    assert "share_of_limit" not in prompt and "limit_float_macs_per_s" not in decode
    assert len(decode["profile_ns"]) > 1
    _, split = bench("-ngl", 2)
    assert "share_of_limit" not in split and split["profile_ns"]


def test_the_size_of_a_subgroup_changes_no_bit(software):
    def logits(lanes):
        machine = Machine(software.env | {"LP_NATIVE_VECTOR_WIDTH": 32 * lanes})
        return machine.logits("-dev", "Vulkan0")[0]

    assert (logits(4) == logits(8)).all()
