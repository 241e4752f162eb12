"""On one quantized file, suri stays as close to the unquantized model as llama.cpp does."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import torch
from gpt2_gguf import convert_gpt2
from llama_programs import gguf_tensors, llama_cpp
from pretrained import GPT2, mean_kl, pretrained

MAX_RATIO = 1.1
PASSAGE_TOKENS = 512  # a multiple of 4, or llama-results runs out of room for its output

# A build with BLAS, such as conda-forge's, turns the weights back into floats for batches of 32 tokens or
# more. Below that every build runs the CPU back end's own kernels, as it does when it generates.
OWN_KERNELS = ("-ub", 16)


def llama_cpp_logits(model, passages, *flags):
    def run(index, ids):
        prompt, results = model.with_name(f"prompt{index}.txt"), model.with_name(f"results{index}.gguf")
        prompt.write_bytes(pretrained(GPT2).decode(ids).encode())
        llama_cpp("llama-results", "-m", model, "-bf", prompt, "-o", results, "-dev", "none", "-t", 1, *flags)
        tensors = gguf_tensors(results)
        assert tensors["tokens"].tolist() == ids
        return torch.from_numpy(tensors["logits"].reshape(len(ids), -1))

    # One process a passage: llama.cpp's threads spin while they wait, which is slow on a busy machine.
    with ThreadPoolExecutor() as pool:
        return torch.cat(list(pool.map(run, range(len(passages)), passages)))


@pytest.fixture(scope="module")
def gpt2(tmp_path_factory, text):
    model = pretrained(GPT2)
    folder = tmp_path_factory.mktemp("gpt2")
    convert_gpt2(model.folder, folder / "f32.gguf")
    passages = model.passages(text, count=2, length=PASSAGE_TOKENS)
    yield SimpleNamespace(file=folder / "f32.gguf", passages=passages, logits=model.logits(passages))
    shutil.rmtree(folder)


def test_both_read_the_unquantized_file_as_transformers_does(suri, gpt2):
    passages, expected = gpt2.passages[:1], gpt2.logits[:PASSAGE_TOKENS]
    # A hundredth of what Q8_0 loses, so that the comparisons below measure quantization alone.
    assert mean_kl(expected, llama_cpp_logits(gpt2.file, passages)) < 1e-4
    assert mean_kl(expected, suri.logits(gpt2.file, passages)) < 1e-4


@pytest.mark.parametrize("quant", ["Q4_K_M", "Q4_0", "Q8_0"])
def test_divergence_is_no_worse_than_llama_cpp(suri, gpt2, quant, report):
    file = gpt2.file.with_name(f"{quant}.gguf")
    llama_cpp("llama-quantize", gpt2.file, file, quant)
    theirs = mean_kl(gpt2.logits, llama_cpp_logits(file, gpt2.passages, *OWN_KERNELS))
    batched = mean_kl(gpt2.logits, llama_cpp_logits(file, gpt2.passages))
    ours = mean_kl(gpt2.logits, suri.logits(file, gpt2.passages))
    report(
        f"gpt2 {quant}: mean KL over {len(gpt2.logits)} tokens: suri {ours:.4f}, llama.cpp {theirs:.4f}, "
        f"ratio {ours / theirs:.2f} (llama.cpp in large batches, with BLAS if it has it: {batched:.4f})"
    )
    assert ours <= MAX_RATIO * theirs
