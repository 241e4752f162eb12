"""llama.cpp reads what quantize and imatrix write, and measures the same perplexity."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from llama_programs import error_of_llama_cpp, gguf_tensors, llama_cpp
from transformers import AutoConfig, AutoModelForCausalLM

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
TYPES = """Q1_0 TQ1_0 TQ2_0 IQ1_S IQ1_M IQ2_XXS IQ2_XS IQ2_M IQ3_XXS IQ3_S IQ4_NL IQ4_XS MXFP4
           Q2_K Q3_K Q4_K Q5_K Q6_K Q4_0 Q4_1 Q5_0 Q5_1 Q8_0"""
BOUND = 4e-2  # both round their activations to 8 bits, each in its own way
CHUNKS = ("-c", 128, "--chunks", 4, "-t", 1)


def random_model(suri, home, fixture):
    """One layer of a fixture's architecture, with rows that divide by 256."""
    folder = shutil.copytree(FIXTURES / "models" / fixture, home / "folder")
    sizes = {"hidden_size": 256, "intermediate_size": 256, "head_dim": 64, "num_hidden_layers": 1}
    config = AutoConfig.from_pretrained(folder, initializer_range=0.05, **sizes)
    torch.manual_seed(1)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    suri.output("convert", folder, home / "f32.gguf", "--outtype", "f32")
    return home / "f32.gguf"


@pytest.fixture(scope="module")
def dense(suri, tmp_path_factory):
    return random_model(suri, tmp_path_factory.mktemp("dense"), "llama")


@pytest.fixture
def text_file(text, tmp_path):
    (tmp_path / "text.txt").write_text(text[:2000])
    return tmp_path / "text.txt"


@pytest.mark.parametrize("kind", TYPES.split())
def test_llama_cpp_computes_the_same_from_each_type(suri, dense, tmp_path, kind):
    file = tmp_path / "quantized.gguf"
    suri.output("quantize", dense, file, kind, "--pure")
    assert error_of_llama_cpp(suri, file, file) < BOUND


def test_importance_files_pass_both_ways(suri, text_file, tmp_path):
    model = random_model(suri, tmp_path, "mixtral")
    ours, theirs, old = tmp_path / "ours.gguf", tmp_path / "theirs.gguf", tmp_path / "old.dat"
    reading = ("-m", model, "-f", text_file, *CHUNKS)
    suri.output("imatrix", *reading, "-o", ours)
    llama_cpp("llama-imatrix", *reading, "-o", theirs, "--process-output", "-dev", "none")
    found = gguf_tensors(ours)
    for name, expected in gguf_tensors(theirs).items():
        assert found[name].squeeze().shape == expected.squeeze().shape, name
        assert np.linalg.norm(found[name] - expected) < 0.02 * np.linalg.norm(expected), name

    llama_cpp("llama-quantize", "--imatrix", ours, model, tmp_path / "by-llama.gguf", "Q2_K_S")
    llama_cpp("llama-imatrix", "-m", model, "--in-file", theirs, "--output-format", "dat", "-o", old)
    for importance in (theirs, old):
        suri.output("quantize", model, tmp_path / "by-suri.gguf", "Q2_K_S", "--imatrix", importance)


def test_perplexity_is_that_of_llama_cpp(suri, dense, text_file):
    reading = ("-m", dense, "-f", text_file, *CHUNKS)
    # On a busy machine it can exit before its logger has printed the last line.
    runs = (llama_cpp("llama-perplexity", *reading, "-dev", "none") for _ in range(5))
    theirs = next(found for printed in runs if (found := re.search(r"PPL = ([\d.]+)", printed)))
    ours = json.loads(suri.output("perplexity", *reading, "--json"))
    assert ours["perplexity"] == pytest.approx(float(theirs[1]), rel=1e-3)
