import json
import os
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from gguf_files import BOOL, F32, I32, U8, U32, read_header
from mock_hub import MockHub

FIXTURES = Path(__file__).parents[1] / "fixtures"
FOLDERS = sorted(
    path.parent
    for kind in ("models", "families", "drafting")
    for path in FIXTURES.glob(f"{kind}/*/config.json")
)
TOKENIZERS = json.loads((FIXTURES / "text" / "tokenizers.json").read_text())
TENSOR_F32, TENSOR_F16, TENSOR_Q8_0, TENSOR_BF16 = 0, 1, 8, 30


@pytest.fixture
def convert(suri, tmp_path):
    """The header of the file, with its `path` and the `warnings`."""

    def run(folder, *flags):
        path = tmp_path / "out.gguf"
        done = suri.run("convert", folder, path, *flags)
        assert done.returncode == 0, done.stderr
        header = read_header(path)
        header.path = path
        header.warnings = "".join(line for line in done.stderr.decode().splitlines() if "warning" in line)
        return header

    return run


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURES / "families" / "granite", tmp_path / "tiny")


def update(path, **fields):
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | fields))


@pytest.mark.parametrize("source", FOLDERS, ids=lambda path: path.name)
def test_the_file_computes_what_the_folder_does(suri, convert, tmp_path, source):
    ids, output = tmp_path / "ids.txt", tmp_path / "logits.npy"
    ids.write_text(" ".join((FIXTURES / "models" / "ids.txt").read_text().split()[:24]))
    decoder = ["--decoder-ids-file", ids] if source.name in ("t5", "flan") else []

    def logits(model):
        suri.output(
            "logits",
            "-m",
            model,
            "--ids-file",
            ids,
            *decoder,
            "-o",
            output,
            "-t",
            1,
            "-ctk",
            "f32",
            "-ctv",
            "f32",
        )
        return np.load(output)

    # Reordered heads and folded factors change the order of some sums.
    np.testing.assert_allclose(logits(convert(source, "-t", 2).path), logits(source), atol=1e-4)


@pytest.mark.parametrize(
    ("flags", "matrix", "file_type"),
    [([], TENSOR_BF16, 32), (["--outtype", "f16"], TENSOR_F16, 1), (["--outtype", "F32"], TENSOR_F32, 0)],
)
def test_only_large_matrices_take_the_type(convert, flags, matrix, file_type):
    header = convert(FIXTURES / "models" / "granitehybrid", *flags)
    assert header.values["general.file_type"] == file_type
    assert {header.tensors[f"blk.0.{name}.weight"] for name in ("ssm_in", "ffn_gate_exps")} == {matrix}
    small = ("ssm_a", "ssm_norm.weight", "ssm_conv1d.weight", "ffn_gate_inp.weight", "attn_norm.weight")
    assert {header.tensors[f"blk.0.{name}"] for name in small} == {TENSOR_F32}


def test_a_projector_has_the_types_that_llama_cpp_wants(convert):
    header = convert(FIXTURES / "vision" / "gemma3", "--mmproj", "--outtype", "q8_0")
    assert (header.values["general.type"], header.values["clip.projector_type"]) == ("mmproj", "gemma3")
    assert header.types["clip.vision.projector.scale_factor"] == U32
    assert header.types["clip.vision.image_mean"] == [F32]
    assert header.tensors["v.blk.0.ffn_up.weight"] == TENSOR_Q8_0
    assert header.tensors["v.blk.0.ffn_down.weight"] == TENSOR_F16  # its rows fill no block
    kept = ("v.patch_embd.weight", "v.position_embd.weight", "mm.input_projection.weight", "v.post_ln.weight")
    assert {header.tensors[name] for name in kept} == {TENSOR_F32}
    deepstack = convert(FIXTURES / "vision" / "qwen3vl", "--mmproj")
    assert deepstack.types["clip.vision.is_deepstack_layers"] == [BOOL]


def test_a_projector_is_named_as_one_and_needs_an_encoder(suri, tmp_path):
    llava = FIXTURES / "vision" / "llava"
    suri.output("convert", llava, tmp_path, "--mmproj")
    assert [path.name for path in tmp_path.iterdir()] == ["mmproj-llava-BF16.gguf"]
    assert "no vision encoder" in suri.error("convert", FIXTURES / "models" / "llama", tmp_path, "--mmproj")
    assert "Q8_0" in suri.error("convert", llava, tmp_path, "--mmproj", "--outtype", "q4_k_m")
    assert "--vocab-only" in suri.error("convert", llava, tmp_path, "--mmproj", "--vocab-only")


@pytest.mark.parametrize("name", ["ling", "glm4moe", "qwen35"])
def test_the_next_n_layer_is_kept(convert, name):
    assert "blk.2.nextn.eh_proj.weight" in convert(FIXTURES / "drafting" / name).tensors


def test_a_value_too_large_for_f16_is_an_error(suri, folder, tmp_path):
    data = bytearray((folder / "model.safetensors").read_bytes())
    start = 8 + struct.unpack_from("<Q", data)[0]
    place = start + json.loads(data[8:start])["model.layers.1.mlp.up_proj.weight"]["data_offsets"][0]
    data[place : place + 2] = struct.pack("<f", -65536)[2:]
    (folder / "model.safetensors").write_bytes(data)
    done = suri.run("convert", folder, tmp_path / "out.gguf", "--outtype", "f16")
    assert done.returncode == 1
    assert b"'blk.1.ffn_up.weight' holds -65536" in done.stderr
    assert os.listdir(tmp_path) == ["tiny"]


def test_keys_have_their_types_however_the_config_spells_them(convert, folder):
    update(folder / "config.json", logits_scaling=8, num_key_value_heads=2.0)
    header = convert(folder, "--override-kv", "granite.rope.freq_base=int:7", "--model-name", "Tiny one")
    keys = ("logit_scale", "rope.freq_base", "attention.head_count_kv")
    assert [(header.types[f"granite.{key}"], header.values[f"granite.{key}"]) for key in keys] == [
        (F32, 8),
        (F32, 7),
        (U32, 2),
    ]
    assert header.values["general.name"] == "Tiny one"
    assert not header.warnings
    header = convert(FIXTURES / "families" / "gemma4")
    assert header.types["gemma4.attention.sliding_window_pattern"] == [BOOL]


def test_a_setting_that_llama_cpp_ignores_is_kept_and_named(convert):
    header = convert(FIXTURES / "models" / "mistral")
    assert header.values["llama.attention.sliding_window"] == 20
    assert "llama.cpp ignores llama.attention.sliding_window = 20" in header.warnings


def test_templates_stops_and_sampling(convert, folder):
    templates = [{"name": "default", "template": "a<|im_end|>"}, {"name": "tool_use", "template": "b"}]
    update(folder / "tokenizer_config.json", chat_template=templates)
    update(
        folder / "generation_config.json",
        eos_token_id=[2, 40],
        top_k=20,
        temperature=1,
        repetition_penalty=1.5,
    )
    header = convert(folder)
    assert header.values["tokenizer.chat_template"] == "a<|im_end|>"
    assert header.values["tokenizer.chat_template.tool_use"] == "b"
    assert [header.values[f"tokenizer.ggml.{role}_token_id"] for role in ("eos", "eot", "eom")] == [2, 2, 40]
    sampling = {
        key[17:]: (header.types[key], value) for key, value in header.values.items() if ".sampling." in key
    }
    assert sampling == {
        "top_k": (I32, 20),
        "temp": (F32, 1),
        "penalty_repeat": (F32, 1.5),
        "penalty_last_n": (I32, -1),
    }

    (folder / "chat_template.jinja").write_text("c")
    (folder / "additional_chat_templates").mkdir()
    (folder / "additional_chat_templates" / "tool_use.jinja").write_text("d")
    assert convert(folder).values["tokenizer.chat_template.tool_use"] == "d"


def test_pooling_and_classifiers(convert, tmp_path):
    header = convert(FIXTURES / "models" / "bert-reranker")
    assert header.values["bert.pooling_type"] == 4
    assert header.values["bert.classifier.output_labels"] == ["LABEL_0"]
    assert "pairs of texts" in header.warnings  # in GGUF only WordPiece has segments

    source = shutil.copytree(FIXTURES / "models" / "bert", tmp_path / "bert")
    (source / "modules.json").write_text(
        json.dumps([{"type": "sentence_transformers.models.Pooling", "path": "p"}])
    )
    (source / "p").mkdir()
    update(source / "p" / "config.json", pooling_mode_cls_token=True)
    assert convert(source).values["bert.pooling_type"] == 2


def steps(kind, *members):
    return {"type": "Sequence", kind: list(members)}


def byte_level(*earlier, use_regex=False):
    last = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": use_regex}
    return {"pre_tokenizer": steps("pretokenizers", *earlier, last)}


def split(pattern):
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"}


def with_digits(digits):
    start = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|"
    return byte_level(split(start + digits + r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"))


def write_tokenizer(folder, base, changes):
    model = TOKENIZERS["bases"][base]["model"] | changes.get("model", {})
    (folder / "model.safetensors").unlink()
    (folder / "tokenizer_config.json").unlink()
    (folder / "tokenizer.json").write_text(json.dumps(TOKENIZERS["bases"][base] | changes | {"model": model}))
    update(folder / "config.json", vocab_size=600, bos_token_id=1)


MARKS = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
MARKS_MODEL = TOKENIZERS["bases"]["marks"]["model"]
GEMMA = {
    "normalizer": MARKS,
    "pre_tokenizer": None,
    "model": {
        "vocab": {
            text: token for text, token in MARKS_MODEL["vocab"].items() if text == "\n" or "\n" not in text
        }
        | {"\n\n": 590},
        "merges": [pair for pair in MARKS_MODEL["merges"] if "\n" not in "".join(pair)] + [["\n", "\n"]],
    },
    "post_processor": {
        "type": "TemplateProcessing",
        "single": [{"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}],
        "special_tokens": {"<s>": {"ids": [1]}},
    },
}
LLAMA = GEMMA | {
    "normalizer": steps("normalizers", {"type": "Prepend", "prepend": "▁"}, MARKS),
    "model": {"fuse_unk": True},
}


@pytest.mark.parametrize(
    ("base", "changes", "kind", "pre"),
    [
        ("bytes", byte_level(use_regex=True), "gpt2", "gpt-2"),
        (
            "bytes",
            byte_level({"type": "Digits", "individual_digits": True}, use_regex=True),
            "gpt2",
            "smollm",
        ),
        ("bytes", with_digits(r"\p{N}{1}"), "gpt2", "qwen2"),
        ("bytes", with_digits(r"\p{N}{1,3}"), "gpt2", "smaug-bpe"),
        ("bytes", with_digits(r"\p{N}{1,3}") | {"model": {"ignore_merges": True}}, "gpt2", "llama-bpe"),
        ("marks", LLAMA, "llama", "default"),
        ("marks", GEMMA, "gemma4", None),
        ("words", TOKENIZERS["folders"][58]["changes"], "bert", "default"),
        ("unigram", TOKENIZERS["folders"][60]["changes"], "t5", "default"),
    ],
)
def test_each_kind_of_tokenizer(suri, convert, folder, base, changes, kind, pre):
    write_tokenizer(folder, base, changes)
    header = convert(folder, "--vocab-only")
    assert (header.values["tokenizer.ggml.model"], header.values.get("tokenizer.ggml.pre")) == (kind, pre)
    assert len(set(header.values["tokenizer.ggml.tokens"])) == 600
    assert not header.tensors
    if kind == "t5":
        assert header.types["tokenizer.ggml.precompiled_charsmap"] == [U8]
    text = ["--ids", "-p", TOKENIZERS["texts"][1]]
    assert suri.output("tokenize", "-m", header.path, *text) == suri.output("tokenize", "-m", folder, *text)


def test_a_tokenizer_that_gguf_can_nearly_state_is_named(convert, folder):
    write_tokenizer(folder, "bytes", with_digits(r"\p{N}{1,6}") | {"normalizer": {"type": "NFC"}})
    warnings = convert(folder, "--vocab-only").warnings
    assert "no name for its pre-tokenizer" in warnings
    assert "accents that are not composed" in warnings


def test_one_that_it_cannot_state_is_refused(suri, folder, tmp_path):
    write_tokenizer(folder, "bytes", byte_level(use_regex=True) | {"normalizer": {"type": "Lowercase"}})
    assert "tokenizer.json: GGUF cannot state" in suri.error("convert", folder, tmp_path, "--vocab-only")
    assert "no weights" in suri.error("convert", folder, tmp_path)
    update(folder / "config.json", vocab_size=10)
    assert "the embedding has 10 rows" in suri.error("convert", folder, tmp_path, "--vocab-only")


def test_the_name_tells_whether_added_tokens_swallow_spaces(convert, folder):
    added = json.loads((folder / "tokenizer.json").read_text())["added_tokens"]
    folder = folder.rename(folder.with_name("phi3-like"))
    assert convert(folder).values["general.name"] == "phi_3-like"
    folder = folder.rename(folder.with_name("tuned"))
    update(folder / "tokenizer.json", added_tokens=[token | {"rstrip": token["id"] > 0} for token in added])
    assert convert(folder).values["general.name"] == "tuned (Phi-3)"
    assert "spaces around an added token" in convert(folder, "--model-name", "mine").warnings


def test_names_of_the_output(suri, folder, tmp_path):
    assert suri.output("convert", f"{folder}/", "--dry-run").startswith("tiny-BF16.gguf: 20 tensors")
    suri.output("convert", folder, tmp_path)
    suri.output("convert", folder, "-o", tmp_path / "m.gguf", "--split-max-tensors", 15)
    suri.output("merge", tmp_path / "m-00002-of-00002.gguf", tmp_path / "merged.gguf")
    assert (tmp_path / "merged.gguf").read_bytes() == (tmp_path / "tiny-BF16.gguf").read_bytes()


def test_from_the_hub(suri, folder, tmp_path):
    with MockHub() as hub:
        hub.files = {path.name: path.read_bytes() for path in folder.iterdir()}
        env = {
            "HF_ENDPOINT": hub.url,
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_TOKEN": "",
            "HF_HOME": str(tmp_path / "home"),
            "HF_HUB_OFFLINE": "0",
        }
        suri.output("convert", "-hf", "owner/model", tmp_path, env=env)
    assert read_header(tmp_path / "model-BF16.gguf").values["general.name"] == "model"


def test_bad_arguments(suri, folder, tmp_path):
    def error(*arguments):
        return suri.error("convert", folder, tmp_path / "out.gguf", *arguments)

    assert "give a FOLDER" in suri.error("convert")
    assert "GGUF file already" in suri.error("convert", FIXTURES / "models" / "t5.gguf", tmp_path)
    assert "would replace the input" in suri.error("convert", folder, folder / "model.safetensors")
    assert "would replace the input" in suri.error("convert", folder, folder / "config.json")
    assert "'q9_9'" in error("--outtype", "q9_9")
    assert "give only one" in error("-o", tmp_path / "other.gguf")
    assert "takes no --outtype" in error("--vocab-only", "--outtype", "f16")
    assert "would change nothing" in error("--override-kv", "granite.contex_length=int:5")
    assert "expected" in error("--override-kv", "granite.embedding_length=int:5")
    assert "-t must be" in error("-t", 0)
    assert os.listdir(tmp_path) == ["tiny"]
