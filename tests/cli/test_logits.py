import json
import shutil

import numpy as np
import pytest

DECODERS = ["llama", "mistral", "mixtral", "qwen2", "qwen3", "qwen3moe", "gpt2", "ling"]
DECODERS += ["gemma3", "granitehybrid", "granite-dense", "qwen35"]
SEQUENCE_MODELS = ["t5", "flan"]
SOURCE_TOKENS = 100  # their encoders read these first ids, and their decoders all of them

# With an F32 cache only the order of float sums differs from transformers.
EXACT = ["-ctk", "f32", "-ctv", "f32"]
BOUND = 5e-5


@pytest.fixture
def models(fixtures):
    return fixtures / "models"


@pytest.fixture
def logits(suri, models, tmp_path):
    def compute(model, *flags, env=None):
        path, ids = tmp_path / "logits.npy", models / "ids.txt"
        if model.stem in SEQUENCE_MODELS:
            source = tmp_path / "source.txt"
            source.write_text(" ".join(ids.read_text().split()[:SOURCE_TOKENS]))
            ids, flags = source, ("--decoder-ids-file", ids, *flags)
        suri.output("logits", "-m", model, "--ids-file", ids, "-o", path, *flags, env=env)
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


def respell(folder, new_name, extra=()):
    """Renames a folder's tensors, drops those whose new name is None, and adds some of one value."""
    path = folder / "model.safetensors"
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    header, data = {}, b""
    for name, entry in json.loads(content[8:start]).items():
        if name != "__metadata__" and new_name(name):
            first, end = entry["data_offsets"]
            header[new_name(name)] = entry | {"data_offsets": [len(data), len(data) + end - first]}
            data += content[start + first : start + end]
    for name in extra:
        header[name] = {"dtype": "I64", "shape": [1], "data_offsets": [len(data), len(data) + 8]}
        data += bytes(8)
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def wrap_config(folder, model_type, omitted=()):
    text = json.loads((folder / "config.json").read_text())
    text = {key: value for key, value in text.items() if key not in ("architectures", *omitted)}
    config = {"model_type": model_type, "text_config": text, "vision_config": {"hidden_size": 7}}
    (folder / "config.json").write_text(json.dumps(config))


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize("name", DECODERS + SEQUENCE_MODELS)
def test_agrees_with_transformers(logits, models, name, backend):
    assert error(logits(models / name, "--backend", backend, *EXACT), models / name) < BOUND


@pytest.mark.parametrize("name", ["gemma3", "granitehybrid", "qwen35", "t5"])
def test_gguf_agrees_with_transformers(logits, models, name):
    assert error(logits(models / f"{name}.gguf", *EXACT), models / name) < BOUND


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize(("name", "folder"), [("bert", "bert"), ("t5encoder.gguf", "t5")])
def test_an_encoder_gives_its_hidden_states(logits, models, name, folder, backend):
    assert error(logits(models / name, "--backend", backend, *EXACT), models / folder, "hidden") < BOUND


def test_a_decoder_made_bidirectional_gives_hidden_states(logits, models, tmp_path):
    found = logits(edited(models / "qwen3", tmp_path, is_causal=False), "-ub", 7, *EXACT)
    assert error(found, models / "qwen3", "bidirectional") < BOUND


@pytest.mark.parametrize("name", ["bert-reranker", "qwen3-reranker"])
def test_a_classifier_agrees_with_transformers(suri, models, tmp_path, name):
    expected = json.loads((models / name / "scores.json").read_text())
    lines = tmp_path / "lines.txt"
    lines.write_text("\n".join(expected["documents"]))
    answer = suri.output(
        "rerank", "-m", models / name, "-q", expected["query"], "-f", lines, "--json", *EXACT
    )
    scores = {entry["index"]: entry["score"] for entry in json.loads(answer)}
    assert scores == pytest.approx(dict(enumerate(expected["scores"])), abs=BOUND)


@pytest.mark.parametrize("prefix", ["language_model.model.", "model.language_model."])
def test_gemma_with_a_vision_tower_and_older_keys(logits, models, tmp_path, prefix):
    rope = {
        "rope_theta": 500,
        "rope_local_base_freq": 50,
        "rope_scaling": {"rope_type": "linear", "factor": 4},
    }
    copy = edited(models / "gemma3", tmp_path, sliding_window_pattern=2, **rope)
    wrap_config(
        copy, "gemma3", ["rope_parameters", "layer_types", "hidden_activation", "tie_word_embeddings"]
    )
    extra = ["vision_tower.vision_model.post_layernorm.bias", "model.multi_modal_projector.weight"]
    respell(copy, lambda name: name.replace("model.", prefix), extra)
    assert error(logits(copy, *EXACT), models / "gemma3") < BOUND


def test_qwen_with_a_vision_tower_and_drafting_layers(logits, models, tmp_path):
    copy = edited(models / "qwen35", tmp_path, mtp_num_hidden_layers=1, attn_output_gate=True)
    wrap_config(copy, "qwen3_5")
    extra = ["model.visual.pos_embed.weight", "mtp.fc.weight"]
    respell(copy, lambda name: name.replace("model.", "model.language_model."), extra)
    assert error(logits(copy, *EXACT), models / "qwen35") < BOUND


def test_bert_as_first_published(logits, models, tmp_path):
    copy = edited(models / "bert", tmp_path)
    respell(
        copy,
        lambda name: name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"),
        ["bert.embeddings.position_ids"],
    )
    assert error(logits(copy, *EXACT), models / "bert", "hidden") < BOUND


def test_a_t5_folder_without_its_decoder(logits, models, tmp_path):
    copy = edited(models / "t5", tmp_path, architectures=["T5EncoderModel"])
    respell(copy, lambda name: None if "decoder" in name else name.replace("shared", "encoder.embed_tokens"))
    assert error(logits(copy, *EXACT), models / "t5", "hidden") < BOUND


@pytest.mark.parametrize("name", [*DECODERS, *SEQUENCE_MODELS, "bert"])
def test_same_bits_however_it_is_run(logits, models, name):
    whole = logits(models / name, "-t", 2)
    for flags in (
        ["-t", 1, "-ub", 1],
        ["-t", 3, "-b", 7, "--no-mmap"],
        ["-c", 150, "--mlock"],
        ["--weight-ram", 0, "--numa"],
        ["--numa", "--mmap", "--numa", "distribute"],
    ):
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
        ("qwen2.blok_count=int:3", ["blok_count", "would change nothing"]),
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


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("gemma3", {"use_bidirectional_attention": True}, ["use_bidirectional_attention"]),
        ("gemma3", {"is_causal": False}, ["attention.causal", "sliding window"]),
        ("gemma3", {"attn_logit_softcapping": 50.0}, ["attn_logit_softcapping"]),
        ("gemma3", {"query_pre_attn_scalar": 0}, ["query_pre_attn_scalar"]),
        ("granitehybrid", {"position_embedding_type": "alibi"}, ["'alibi'"]),
        ("granitehybrid", {"mamba_n_heads": 5}, ["time_step_rank is 5", "32"]),
        ("granitehybrid", {"time_step_limit": [2, 1]}, ["time_step_limit"]),
        ("qwen35", {"layer_types": ["sliding_attention"] * 3}, ["'sliding_attention'"]),
        ("qwen35", {"is_causal": False}, ["attention.causal", "recurrent"]),
        ("t5", {"dense_act_fn": "mish"}, ["'mish'"]),
        ("t5", {"num_decoder_layers": 2}, ["dec.blk.2.", "no place"]),
        ("bert", {"position_embedding_type": "relative_key"}, ["'relative_key'"]),
        ("bert", {"is_decoder": True}, ["is_decoder"]),
    ],
)
def test_what_an_architecture_lacks_is_named(refusal, models, tmp_path, name, settings, words):
    message = refusal(edited(models / name, tmp_path, **settings))
    assert all(word in message for word in words), message


def test_wrong_ids_and_flags_are_named(refusal, models, tmp_path):
    ids = tmp_path / "ids.txt"
    ids.write_text("1 2\n3x")
    assert "line 2: '3x'" in refusal(models / "llama", ids=ids)
    ids.write_text("[1, 259]")
    assert "token 259" in refusal(models / "llama", ids=ids)
    assert "150 tokens do not fit in the context of 100" in refusal(models / "llama", "-c", 100)
    assert "rotates no positions" in refusal(models / "gpt2", "--rope-scale", 2)
    assert "Q6_K" in refusal(models / "llama", "--quant", "q7_k")
    assert "'two' is not a whole number" in refusal(models / "llama", "-t", "two")
    assert "unknown flag '--fast'" in refusal(models / "llama", "--fast")
