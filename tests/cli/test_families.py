import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

FAMILIES = Path(__file__).parents[1] / "fixtures" / "families"
MODELS = sorted(path for path in FAMILIES.iterdir() if path.suffix != ".npy")
ENCODERS = ("nomic-bert", "xlm-roberta")
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)

# With an F32 cache only the order of float sums differs from the reference.
EXACT = ["-ctk", "f32", "-ctv", "f32"]
BOUND = 5e-5


@pytest.fixture
def logits(suri, fixtures, tmp_path):
    def compute(model, *flags):
        path, ids = tmp_path / "logits.npy", fixtures / "models" / "ids.txt"
        suri.output("logits", "-m", model, "--ids-file", ids, "-o", path, *flags)
        return np.load(path)

    return compute


def error(actual, model):
    expected = np.load(model / "expected.npy" if model.is_dir() else model.with_suffix(".npy"))
    return np.max(np.linalg.norm(actual[9::20] - expected, axis=1) / np.linalg.norm(expected, axis=1))


@each_model
@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_agrees_with_its_reference(logits, model, backend):
    assert error(logits(model, "--backend", backend, "-c", 256, *EXACT), model) < BOUND


@each_model
def test_same_bits_however_it_is_run(logits, model):
    whole = logits(model, "-t", 2)
    assert np.array_equal(logits(model, "-t", 1, "-ub", 1), whole)
    assert np.array_equal(logits(model, "-t", 3, "-b", 7, "--weight-ram", 0), whole)


def test_the_context_chooses_the_factors_of_longrope(logits):
    model = FAMILIES / "phi3-short"
    assert error(logits(model, "-c", 256, *EXACT), model) < BOUND
    assert error(logits(model, "-c", 257, *EXACT), model) > 0.03


@pytest.mark.parametrize(
    ("name", "wrapper"),
    [("gemma4", "gemma4"), ("llama4", "llama4"), ("mistral3", "mistral3"), ("qwen35moe", "qwen3_5_moe")],
)
def test_the_text_model_of_a_multimodal_config(logits, tmp_path, name, wrapper):
    copy = shutil.copytree(FAMILIES / name, tmp_path / name)
    text = json.loads((copy / "config.json").read_text())
    del text["architectures"]
    config = {"model_type": wrapper, "text_config": text, "vision_config": {"hidden_size": 7}}
    (copy / "config.json").write_text(json.dumps(config))
    assert error(logits(copy, *EXACT), FAMILIES / name) < BOUND


def test_a_key_that_is_left_out_has_its_default_and_a_null_one_is_off(logits, tmp_path):
    copy = shutil.copytree(FAMILIES / "gemma2", tmp_path / "gemma2")
    config = json.loads((copy / "config.json").read_text())
    assert config.pop("final_logit_softcapping") == 30
    (copy / "config.json").write_text(json.dumps(config))
    assert error(logits(copy, *EXACT), FAMILIES / "gemma2") < BOUND
    (copy / "config.json").write_text(json.dumps(config | {"final_logit_softcapping": None}))
    assert error(logits(copy, *EXACT), FAMILIES / "gemma2") > 10 * BOUND


def test_suppressed_tokens_are_never_generated(suri, tmp_path):
    copy = shutil.copytree(FAMILIES / "gemma4-unified", tmp_path / "gemma4")
    letter = json.loads((copy / "tokenizer.json").read_text())["model"]["vocab"]["q"]
    others = [token for token in range(259) if token != letter]
    (copy / "generation_config.json").write_text(json.dumps({"suppress_tokens": others}))
    assert suri.output("run", "-m", copy, "-p", "Hi", "-n", 5).strip() == "qqqqq"


def test_a_gguf_file_may_name_its_template(suri, tmp_path):
    variables = tmp_path / "chat.json"
    chat = {"messages": [{"role": "user", "content": "Hi"}], "add_generation_prompt": True}
    variables.write_text(json.dumps(chat))
    prompt = suri.output("template", "-m", FAMILIES / "rwkv7.gguf", "--variables", variables)
    assert prompt == "User: Hi\n\nAssistant:"


@each_model
def test_a_state_file_and_its_prefix_are_reused(suri, model, tmp_path):
    def run(prompt, *flags):
        common = ["-p", prompt, "-s", 1, "-n", 12, "-c", 256, "--ignore-eos", "--show-timings"]
        done = suri.run("run", "-m", model, *common, *flags)
        assert done.returncode == 0, done.stderr
        return done.stdout, int(re.search(rb"(\d+) cached", done.stderr)[1])

    if model.stem in ENCODERS:
        pytest.skip("an encoder keeps no state")
    prompt, flags = "A prompt that is longer than any window. " * 2, ["--prompt-cache", tmp_path / "state"]
    run(prompt, *flags)
    reply, cached = run(prompt + "More.", *flags)
    assert cached >= len(prompt) - 1
    assert (reply, 0) == run(prompt + "More.")


@each_model
def test_an_embedding_is_the_same_alone_and_in_a_batch(suri, model):
    def embed(*flags):
        common = ["--pooling", "mean", "--embd-output-format", "array"]
        return json.loads(suri.output("embed", "-m", model, *common, *flags))

    first, second = embed("-p", "The tide is in.", "-p", "Owls sleep by day.")
    assert np.linalg.norm(first) == pytest.approx(1)
    assert first != second
    assert embed("-p", "Owls sleep by day.", "-ub", 3) == [second]


@pytest.mark.parametrize("name", ["gpt-oss", "apertus", "mistral3"])
def test_a_config_without_rope_settings_has_those_of_its_class(logits, tmp_path, name):
    copy = shutil.copytree(FAMILIES / name, tmp_path / name)
    config = json.loads((copy / "config.json").read_text())
    del config["rope_parameters"], config["max_position_embeddings"]
    (copy / "config.json").write_text(json.dumps(config | {"max_position_embeddings": 262144}))
    np.save(copy / "expected.npy", np.load(copy / "default-rope.npy"))
    assert error(logits(copy, "-c", 256, *EXACT), copy) < BOUND


@pytest.mark.parametrize(("outer", "inner"), [(True, False), (False, True)])
def test_either_level_of_a_config_may_tie_the_output(logits, tmp_path, outer, inner):
    copy = shutil.copytree(FAMILIES / "mistral3", tmp_path / "mistral3")
    text = json.loads((copy / "config.json").read_text()) | {"tie_word_embeddings": inner}
    del text["architectures"]
    config = {"model_type": "mistral3", "text_config": text, "tie_word_embeddings": outer}
    (copy / "config.json").write_text(json.dumps(config))
    assert error(logits(copy, *EXACT), FAMILIES / "mistral3") < BOUND
