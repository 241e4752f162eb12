import json
import shutil

import pytest


@pytest.fixture
def adapters(fixtures):
    return fixtures / "adapters"


@pytest.fixture
def model(fixtures):
    return ["-m", fixtures / "models/llama", "-t", 1]


@pytest.fixture
def logits(suri, model, fixtures, tmp_path):
    def compute(*flags):
        path = tmp_path / "logits.npy"
        suri.output("logits", *model, "--ids-file", fixtures / "models/ids.txt", "-o", path, *flags)
        return path.read_bytes()

    return compute


def test_every_spelling_gives_the_same_mix(logits, adapters, tmp_path):
    first, second = adapters / "llama", adapters / "llama-second"
    odd = shutil.copytree(first, tmp_path / "é, a:b")
    mixed = logits("--lora-scaled", f"{first}:0.5,{second}:-2")
    assert logits("--lora-scaled", second, -2, "--lora-scaled", odd, ".5") == mixed
    assert logits(f"--lora-scaled={odd}:0.5", "--lora-scaled", f"{second}:-2") == mixed
    both = logits("--lora", f"{first},{second}")
    assert logits("--lora", odd, "--lora-scaled", f"{second}:1") == both != mixed
    assert logits("--lora-scaled", first, 0) == logits() != both


def test_a_control_vector_has_a_scale_and_layers(logits, adapters):
    vector = adapters / "control.gguf"
    steered = logits("--control-vector", vector)
    assert logits("--control-vector-layer-range", 1, 1, "--control-vector-scaled", vector, 1) == steered
    assert logits("--control-vector", vector, "--control-vector-layer-range", -1, -1) == steered
    assert steered not in (logits(), logits("--control-vector-scaled", f"{vector}:1.5"))


def test_each_command_applies_them(suri, model, adapters, tmp_path):
    lora = ["--lora", adapters / "llama.gguf"]
    text = tmp_path / "text"
    text.write_text("The quick brown fox jumps over the lazy dog. " * 8)
    for command in (
        ["run", "-p", "Hi", "--temp", 0, "-n", 12],
        ["embed", "-p", "Hi"],
        ["perplexity", "-f", text, "-c", 64],
    ):
        assert suri.output(*command, *model, *lora) != suri.output(*command, *model)
    assert "adapters" in suri.output("plan", *model, *lora)
    assert json.loads(suri.output("bench", *model, *lora, "-p", 8, "-n", 0, "-r", 1, "-o", "json"))


@pytest.mark.parametrize("name", ["", "adapter_config.json", "adapter_model.safetensors"])
def test_a_plan_counts_the_weights_by_any_of_their_paths(suri, model, adapters, name):
    plan = json.loads(suri.output("plan", *model, "--lora", adapters / "llama" / name, "--json"))
    weights = adapters / "llama" / "adapter_model.safetensors"
    assert plan["devices"][0]["adapters"] == weights.stat().st_size


def test_a_state_file_serves_only_its_own_adapters(suri, model, adapters, tmp_path):
    run = ["run", *model, "-p", "Hello", "-n", 2, "--prompt-cache", tmp_path / "state", "--show-timings"]
    lora = ["--lora", adapters / "llama"]
    cached = [b" 0 cached" not in suri.run(*run, *flags).stderr for flags in (lora, lora, [])]
    assert cached == [False, True, False]


def test_bad_values_are_named(suri, model, adapters):
    lora = adapters / "llama"
    for flags, words in [
        (["--lora", "missing.gguf"], "--lora: there is no file 'missing.gguf'"),
        (["--lora", ""], "no file"),
        (["--lora", lora, 0.5], "takes no scale"),
        (["--lora-scaled", lora], "PATH:SCALE"),
        (["--lora-scaled", f"{lora}:nan"], "not a number"),
        (["--control-vector-layer-range", 1], "two numbers"),
        (["--control-vector-layer-range", 3, 2], "comes after"),
        (["--control-vector", adapters / "llama.gguf"], "llama.gguf"),
    ]:
        assert words in suri.error("run", *model, "-p", "Hi", *flags)
