"""GPT-2 from its Hugging Face folder to an F32 GGUF file, with no part of suri involved."""

import json
from pathlib import Path

import gguf
import numpy as np
from safetensors.numpy import load_file

MODULES = {
    "wte": "token_embd",
    "wpe": "position_embd",
    "ln_f": "output_norm",
    "ln_1": "attn_norm",
    "attn.c_attn": "attn_qkv",
    "attn.c_proj": "attn_output",
    "ln_2": "ffn_norm",
    "mlp.c_fc": "ffn_up",
    "mlp.c_proj": "ffn_down",
}


def add_settings(writer: gguf.GGUFWriter, folder: Path) -> None:
    config = json.loads((folder / "config.json").read_text())
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_block_count(config["n_layer"])
    writer.add_context_length(config["n_positions"])
    writer.add_embedding_length(config["n_embd"])
    writer.add_feed_forward_length(4 * config["n_embd"])
    writer.add_head_count(config["n_head"])
    writer.add_layer_norm_eps(config["layer_norm_epsilon"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_add_bos_token(False)


def add_tensors(writer: gguf.GGUFWriter, folder: Path) -> None:
    for name, values in load_file(folder / "model.safetensors").items():
        module, kind = name.rsplit(".", 1)
        prefix = ""
        if module.startswith("h."):
            _, layer, module = module.split(".", 2)
            prefix = f"blk.{layer}."
        if module == "attn":  # the causal mask, which is no weight
            continue
        # The layers' matrices are stored as [inputs, outputs].
        writer.add_tensor(
            f"{prefix}{MODULES[module]}.{kind}", np.ascontiguousarray(values.T) if prefix else values
        )


def convert_gpt2(folder: Path, target: Path) -> None:
    writer = gguf.GGUFWriter(target, "gpt2")
    add_settings(writer, folder)
    add_vocabulary(writer, folder)
    add_tensors(writer, folder)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
