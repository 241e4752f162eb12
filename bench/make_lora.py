#!/usr/bin/env python3
"""Write a random GGUF LoRA for the attention and feed-forward matrices of a model.

Usage: make_lora.py MODEL.gguf OUT.gguf [RANK]      (needs numpy and gguf; the rank is 16 by default)
"""

import sys

import gguf
import numpy as np


def write_lora(model: str, path: str, rank: int = 16) -> None:
    reader = gguf.GGUFReader(model)
    writer = gguf.GGUFWriter(path, reader.fields["general.architecture"].contents())
    writer.add_type("adapter")
    writer.add_string("adapter.type", "lora")
    random = np.random.default_rng(0)
    for tensor in reader.tensors:
        if len(tensor.shape) < 2 or not tensor.name.startswith(
            ("attn_", "ffn_"), tensor.name.find(".", 4) + 1
        ):
            continue
        columns, rows, *experts = map(int, tensor.shape)
        for half, shape in {"a": (*experts, rank, columns), "b": (*experts, rows, rank)}.items():
            writer.add_tensor(f"{tensor.name}.lora_{half}", random.normal(0, 0.02, shape).astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    write_lora(sys.argv[1], sys.argv[2], *map(int, sys.argv[3:]))
