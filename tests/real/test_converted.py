"""llama.cpp reads what convert and split write, and suri reads what llama-gguf-split writes."""

import json
import shutil
from pathlib import Path

import pytest
from llama_programs import error_of_llama_cpp, llama_cpp

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
BOUND = 1e-2  # llama.cpp takes GELU from an F16 table

# Changes to a fixture's config take away the settings that llama.cpp ignores.
CASES = {
    **{f"models/{name}": {} for name in ("llama", "gpt2", "ling")},
    **{
        f"families/{name}": {}
        for name in (
            "apertus",
            "gemma4",
            "gemma4-moe",
            "glm4moe",
            "granitemoe",
            "hunyuan-dense",
            "lfm2moe",
            "mistral3",
            "phi3-long",
        )
    },
    "drafting/glm4moe": {},
    "drafting/qwen35": {"rms_norm_eps": 1e-6},  # which llama.cpp also uses for a delta net's keys
    "models/gemma3": {"query_pre_attn_scalar": 8},
    "models/qwen2": {"use_sliding_window": False, "layer_types": None},
    "families/deepseek2": {"topk_method": "greedy"},
}


def convert_case(suri, tmp_path, name):
    """The file and its folder."""
    folder = shutil.copytree(FIXTURES / name, tmp_path / "folder")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | CASES[name]))
    suri.output("convert", folder, tmp_path / "m.gguf", "--outtype", "f32")
    return tmp_path / "m.gguf", folder


@pytest.mark.parametrize("name", CASES)
def test_llama_cpp_computes_what_the_folder_does(suri, tmp_path, name):
    assert error_of_llama_cpp(suri, *convert_case(suri, tmp_path, name)) < BOUND


def test_shards_pass_both_ways(suri, tmp_path):
    folder, whole = FIXTURES / "models" / "mixtral", tmp_path / "whole.gguf"
    suri.output("convert", folder, whole, "--outtype", "f32")
    suri.output("split", whole, tmp_path / "ours", "--split-max-size", "40K", "--no-tensor-first-split")
    (first,) = tmp_path.glob("ours-00001-*")
    assert error_of_llama_cpp(suri, first, folder) < BOUND

    llama_cpp("llama-gguf-split", "--merge", first, tmp_path / "joined.gguf")
    llama_cpp("llama-gguf-split", "--split-max-tensors", 7, tmp_path / "joined.gguf", tmp_path / "theirs")
    suri.output("merge", next(tmp_path.glob("theirs-00002-*")), tmp_path / "back.gguf")
    assert (tmp_path / "back.gguf").read_bytes() == whole.read_bytes()
