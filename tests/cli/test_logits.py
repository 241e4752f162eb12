import json
import shutil

import numpy as np
import pytest

DECODERS = ["llama", "mistral", "mixtral", "qwen2", "qwen3", "qwen3moe", "gpt2", "ling"]

# With an F32 cache only the order of float sums differs from transformers.
EXACT = ["-ctk", "f32", "-ctv", "f32"]
BOUND = 5e-5


@pytest.fixture
def models(fixtures):
    return fixtures / "models"


@pytest.fixture
def logits(suri, models, tmp_path):
    def compute(model, *flags, env=None):
        path = tmp_path / "logits.npy"
        suri.output("logits", "-m", model, "--ids-file", models / "ids.txt", "-o", path, *flags, env=env)
        return np.load(path)

    return compute


@pytest.fixture
def refusal(suri, models, tmp_path):
    def message(model, *flags, ids=None):
        path = tmp_path / "logits.npy"
        text = suri.error("logits", "-m", model, "--ids-file", ids or models / "ids.txt", "-o", path, *flags)
        assert not path.exists()
        return text

    return message


def error(actual, folder, name="logits"):
    expected = np.load(folder / f"{name}.npy")
    return np.max(np.linalg.norm(actual[4::5] - expected, axis=1) / np.linalg.norm(expected, axis=1))


def edited(folder, tmp_path, **settings):
    copy = shutil.copytree(folder, tmp_path / "modèle copy")
    config = json.loads((copy / "config.json").read_text())
    (copy / "config.json").write_text(json.dumps(config | settings))
    return copy


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize("name", DECODERS)
def test_agrees_with_transformers(logits, models, name, backend):
    assert error(logits(models / name, "--backend", backend, *EXACT), models / name) < BOUND


@pytest.mark.parametrize("name", DECODERS)
def test_same_bits_however_it_is_run(logits, models, name):
    whole = logits(models / name, "-t", 2)
    for flags in (["-t", 1, "-ub", 1], ["-t", 3, "-b", 7, "--no-mmap"], ["-c", 150, "--mlock"]):
        assert np.array_equal(logits(models / name, *flags), whole)


@pytest.mark.parametrize(
    "flags",
    [
        "--rope-freq-base 500 --rope-scaling yarn --rope-scale 8",
        "--rope-freq-base 500 --rope-freq-scale 0.125 --yarn-ext-factor 1 --yarn-beta-fast -1",
        "--override-kv qwen2.rope.freq_base=float:500 --override-kv qwen2.context_length=int:512"
        " --override-kv qwen2.rope.scaling.type=str:yarn --rope-scale 8 --yarn-orig-ctx 64",
    ],
)
def test_yarn_from_flags(logits, models, flags):
    assert error(logits(models / "qwen2.gguf", *flags.split(), *EXACT), models / "qwen2") < BOUND


@pytest.mark.parametrize(
    "flags",
    ["--rope-scaling none", "--yarn-attn-factor 1.2", "--yarn-beta-fast 1.5", "--yarn-beta-slow 0.1"],
)
def test_each_rope_flag_counts(logits, models, flags):
    assert error(logits(models / "qwen2", *flags.split()), models / "qwen2") > 0.03


@pytest.mark.parametrize("kind", ["Q8_0", "Q4_0"])
def test_quantizing_at_load_gives_the_weights_of_the_gguf_package(logits, models, kind):
    found = logits(models / "mistral", "--quant", kind.lower(), "--backend", "reference", *EXACT)
    assert error(found, models / "mistral", kind) < BOUND


@pytest.mark.parametrize("name", DECODERS)
def test_the_default_cache_stays_close(logits, models, name):
    # F16 keeps 11 bits, and these small models' sharp attention multiplies the error by up to 20.
    assert error(logits(models / name), models / name) < 20 * 2**-11


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("general.architecture=str:falcon9", ["'falcon9'", "llama"]),
        ("qwen2.feed_forward_length=int:64", ["blk.0.ffn_gate.weight", "[32, 32]", "[32, 64]"]),
        ("qwen2.block_count=int:3", ["blk.2.attn_norm.weight", "missing"]),
        ("qwen2.block_count=int:1", ["blk.1.", "no place"]),
        ("qwen2.block_count=int:1000000", ["1000000", "4096"]),
        ("qwen2.embedding_length=int:4294967295", ["qwen2.embedding_length", "4294967295"]),
        ("qwen2.attention.head_count_kv=int:3", ["head_count_kv is 3", "4"]),
        ("qwen2.attention.head_count=int:0", ["head_count is 0"]),
        ("qwen2.rope.dimension_count=int:10", ["dimension_count is 10", "8"]),
        ("qwen2.rope.scaling.type=str:longrope", ["'longrope'"]),
        ("qwen2.final_logit_softcapping=float:30", ["final_logit_softcapping", "not implemented"]),
    ],
)
def test_a_wrong_gguf_setting_is_named(refusal, models, override, words):
    message = refusal(models / "qwen2.gguf", "--override-kv", override)
    assert all(word in message for word in ["qwen2.gguf", *words]), message


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"model_type": "falcon9"}, ["'falcon9'"]),
        ({"hidden_act": "gelu"}, ["hidden_act", "'gelu'"]),
        ({"rope_parameters": {"rope_type": "dynamic"}}, ["rope_type", "'dynamic'"]),
        ({"quantization_config": {"quant_method": "awq"}}, ["quant_method", "'awq'"]),
        ({"hidden_size": 48}, ["[32, 259]", "[48, 259]"]),
        ({"num_attention_heads": 0}, ["num_attention_heads is 0"]),
        ({"tie_word_embeddings": False}, ["no output layer"]),
    ],
)
def test_a_wrong_config_setting_is_named(refusal, models, tmp_path, settings, words):
    message = refusal(edited(models / "llama", tmp_path, **settings))
    assert all(word in message for word in ["modèle copy", *words]), message


def test_wrong_ids_and_flags_are_named(refusal, models, tmp_path):
    ids = tmp_path / "ids.txt"
    ids.write_text("1 2\n3x")
    assert "line 2: '3x'" in refusal(models / "llama", ids=ids)
    ids.write_text("[1, 259]")
    assert "token 259" in refusal(models / "llama", ids=ids)
    assert "150 tokens do not fit in the context of 100" in refusal(models / "llama", "-c", 100)
    assert "rotates no positions" in refusal(models / "gpt2", "--rope-scale", 2)
    assert "Q6_K" in refusal(models / "llama", "--quant", "q6_k")
    assert "'two' is not a whole number" in refusal(models / "llama", "-t", "two")
    assert "unknown flag '--fast'" in refusal(models / "llama", "--fast")
