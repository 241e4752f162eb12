"""A PEFT adapter on a real model, and llama.cpp's reading of GGUF adapters and control vectors."""

import gguf
import numpy as np
import peft
import pytest
import torch
from llama_programs import error_of_llama_cpp
from pretrained import SMOLLM2, Pretrained, mean_kl, worst_relative_error
from test_converted import BOUND, convert_case


def test_a_peft_adapter_on_a_folder_and_on_a_quantized_file(suri, text, tmp_path, report):
    model = Pretrained(SMOLLM2)  # its own, since PEFT changes the network
    passages = model.passages(text, count=1, length=96)
    plain = model.logits(passages)
    torch.manual_seed(0)
    config = peft.LoraConfig(r=16, lora_alpha=24, target_modules="all-linear", init_lora_weights=False)
    model.network = peft.get_peft_model(model.network, config).eval()
    model.network.save_pretrained(tmp_path / "adapter")
    expected = model.logits(passages)

    flags = ("--lora", tmp_path / "adapter", "-ctk", "f32", "-ctv", "f32")
    error = worst_relative_error(expected, suri.logits(model.folder, passages, *flags))
    suri.output("convert", model.folder, "--outfile", tmp_path / "model.gguf", "--outtype", "q8_0")
    kl = mean_kl(expected, suri.logits(tmp_path / "model.gguf", passages, *flags))
    effect = mean_kl(expected, plain)
    report(f"PEFT: worst error {error:.1e}; KL {kl:.1e} over Q8_0, and {effect:.1e} without the adapter")
    assert error < 5e-5
    assert kl < 0.01
    assert effect > 0.1


def write_random(path, architecture, shapes, **keys):
    writer = gguf.GGUFWriter(path, architecture)
    for key, value in keys.items():
        (writer.add_string if isinstance(value, str) else writer.add_float32)(key, value)
    random = np.random.default_rng(0)
    for name, shape in shapes.items():
        writer.add_tensor(name, random.normal(0, 0.25, shape).astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def random_lora(file, shapes, alpha):
    keys = {"general.type": "adapter", "adapter.type": "lora", "adapter.lora.alpha": alpha}
    architecture = gguf.GGUFReader(file).fields["general.architecture"].contents()
    return write_random(file.with_name("lora.gguf"), architecture, shapes, **keys)


# suri reads the folder, so the adapter must be taken out of the file's layout.
@pytest.mark.parametrize(
    ("name", "alpha"),
    [("models/llama", 0), ("models/gpt2", 5), ("families/granitemoe", 5), ("drafting/qwen35", 5)],
)
def test_a_gguf_lora_as_llama_cpp_applies_it(suri, tmp_path, name, alpha):
    file, folder = convert_case(suri, tmp_path, name)
    shapes = {}
    for tensor in gguf.GGUFReader(file).tensors:
        if tensor.data.ndim > 1 and tensor.name.startswith("blk.") and "conv" not in tensor.name:
            *experts, rows, columns = tensor.data.shape
            shapes[f"{tensor.name}.lora_a"] = (*experts, 3, columns)
            shapes[f"{tensor.name}.lora_b"] = (*experts, rows, 3)
    flags = ("--lora-scaled", f"{random_lora(file, shapes, alpha)}:0.7")
    assert error_of_llama_cpp(suri, file, folder, *flags) < BOUND


def test_a_gguf_lora_of_the_embedding_and_the_output(suri, tmp_path):
    file, folder = convert_case(suri, tmp_path, "families/phi3-long")
    shapes = {"token_embd.weight.lora_a": (259, 3), "token_embd.weight.lora_b": (32, 3)}
    shapes |= {"output.weight.lora_a": (3, 32), "output.weight.lora_b": (259, 3)}
    assert error_of_llama_cpp(suri, file, folder, "--lora", random_lora(file, shapes, 2)) < BOUND


@pytest.mark.parametrize(
    ("name", "layers"), [("models/gemma3", (1, 1)), ("models/gemma3", (2, 2)), ("families/gemma4", ())]
)
def test_a_control_vector_as_llama_cpp_applies_it(suri, tmp_path, name, layers):
    vector = write_random(tmp_path / "v.gguf", "controlvector", {"direction.1": 32, "direction.2": 32})
    flags = ["--control-vector-scaled", f"{vector}:-6"]
    if layers:
        flags += ["--control-vector-layer-range", *layers]
    assert error_of_llama_cpp(suri, *convert_case(suri, tmp_path, name), *flags) < BOUND
