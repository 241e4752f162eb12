#!/usr/bin/env python3
"""Write the benchmark models: GGUF files with the shapes and tensor types of real ones.

The weights are random, so the text is nonsense, but the work per token is that of the real model.
Usage: make_shapes.py DIR [NAME ...]      (needs numpy and gguf; existing files are kept)
The name "types" stands for a 1B Llama wholly in each further tensor type, 7 GB in all.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type


@dataclass(frozen=True)
class Shape:
    arch: str
    layers: int
    width: int
    ffn: int
    heads: int
    kv_heads: int
    head_size: int
    vocab: int
    tied: bool
    experts: int = 0
    experts_used: int = 0
    expert_ffn: int = 0


LLAMA_1B = Shape("llama", 16, 2048, 8192, 32, 8, 64, 128256, tied=True)  # Llama 3.2 1B
QWEN_06B = Shape("qwen3", 28, 1024, 3072, 16, 8, 128, 151936, tied=True)  # Qwen3 0.6B
# Ling-mini 2.0 (16B, 1.4B active) with 6 of its 20 layers.
LING = Shape("bailingmoe2", 6, 2048, 5120, 16, 4, 128, 157184, False, 256, 8, 512)

QWEN35_08B = Shape("qwen35", 24, 1024, 3584, 8, 2, 256, 248320, tied=True)  # Qwen3.5 0.8B
BERT_BASE = Shape("bert", 12, 768, 3072, 12, 12, 64, 30522, tied=True)  # bge-base and its kin

DELTA_HEADS, DELTA_SIZE = 16, 128  # of Qwen3.5's linear layers, which are three in every four

# name: (shape, usual type, type of the sensitive matrices, type of the output matrix)
MODELS = {
    "llama-1b-q4_k_m": (LLAMA_1B, Type.Q4_K, Type.Q6_K, Type.Q6_K),
    "llama-1b-q4_0": (LLAMA_1B, Type.Q4_0, Type.Q4_0, Type.Q6_K),
    "llama-1b-iq4_xs": (LLAMA_1B, Type.IQ4_XS, Type.IQ4_XS, Type.Q6_K),
    "qwen3-0.6b-q8_0": (QWEN_06B, Type.Q8_0, Type.Q8_0, Type.Q8_0),
    "ling-moe-q4_k_m": (LING, Type.Q4_K, Type.Q6_K, Type.Q6_K),
    "qwen35-0.8b-q4_k_m": (QWEN35_08B, Type.Q4_K, Type.Q6_K, Type.Q6_K),
    "bert-base-q8_0": (BERT_BASE, Type.Q8_0, Type.Q8_0, Type.Q8_0),
}

# Byte offset and value of each f16 scale in a block, chosen for weights near N(0, 0.02).
SCALES = {
    Type.Q4_0: {0: 4e-3},
    Type.Q8_0: {0: 3e-4},
    Type.Q4_K: {0: 6e-5, 2: 4.5e-4},
    Type.Q6_K: {208: 1.5e-5},
    Type.IQ4_XS: {0: 1.6e-5},
}
FURTHER_SCALES = {
    Type.Q4_1: {0: 4e-3, 2: 3e-2},
    Type.Q5_0: {0: 2e-3},
    Type.Q5_1: {0: 2e-3, 2: 3e-2},
    Type.MXFP4: {},
    Type.Q2_K: {80: 2e-3, 82: 3e-3},
    Type.Q3_K: {108: 5e-4},
    Type.IQ3_S: {0: 1.5e-4},
    Type.IQ3_XXS: {0: 1.5e-4},
    Type.IQ2_S: {0: 4e-4},
    Type.IQ2_XS: {0: 4e-4},
    Type.IQ2_XXS: {0: 4e-4},
    Type.IQ1_M: {},
    Type.IQ1_S: {0: 3e-3},
    Type.TQ2_0: {64: 2e-2},
    Type.TQ1_0: {52: 2e-2},
    Type.Q1_0: {0: 2e-2},
}
SCALES |= FURTHER_SCALES
PURE_MODELS = {f"llama-1b-{kind.name.lower()}": (LLAMA_1B, kind, kind, kind) for kind in FURTHER_SCALES}

rng = np.random.default_rng(1)


def add_matrix(writer: gguf.GGUFWriter, name: str, shape: tuple[int, ...], kind: Type) -> None:
    block, block_bytes = gguf.GGML_QUANT_SIZES[kind]
    blocks = int(np.prod(shape)) // block
    data = rng.integers(0, 256, (blocks, block_bytes), dtype=np.uint8)
    for offset, value in SCALES[kind].items():
        data[:, offset : offset + 2] = np.array([value], np.float16).view(np.uint8)
    if kind == Type.MXFP4:
        data[:, 0] = 120
    if kind == Type.IQ1_M:  # whose scale lies in four nibbles
        data[:, 49::2] = data[:, 49::2] & 15 | np.array([0, 0, 0xA0, 0x10], np.uint8)
    # Random signs keep the rows free of a common mean, which would send all tokens to one expert.
    signs = rng.integers(0, 2, blocks, dtype=np.uint8) << 7
    for offset in SCALES[kind]:
        data[:, offset + 1] |= signs
    writer.add_tensor(f"{name}.weight", data.reshape(*shape[:-1], -1), raw_dtype=kind)


def add_norm(writer: gguf.GGUFWriter, name: str, size: int) -> None:
    writer.add_tensor(f"{name}.weight", np.ones(size, np.float32))


def add_ffn(
    writer: gguf.GGUFWriter,
    prefix: str,
    suffix: str,
    lead: tuple[int, ...],
    size: int,
    width: int,
    usual: Type,
    down: Type,
) -> None:
    add_matrix(writer, f"{prefix}.ffn_gate{suffix}", (*lead, size, width), usual)
    add_matrix(writer, f"{prefix}.ffn_up{suffix}", (*lead, size, width), usual)
    add_matrix(writer, f"{prefix}.ffn_down{suffix}", (*lead, width, size), down)


def add_layer(writer: gguf.GGUFWriter, s: Shape, index: int, usual: Type, sensitive: Type) -> None:
    p = f"blk.{index}"
    finer = sensitive if index % 2 == 0 else usual
    q, kv = s.heads * s.head_size, s.kv_heads * s.head_size
    add_norm(writer, f"{p}.attn_norm", s.width)
    add_norm(writer, f"{p}.ffn_norm", s.width)
    if s.arch == "bailingmoe2":
        add_matrix(writer, f"{p}.attn_qkv", (q + 2 * kv, s.width), finer)
    else:
        add_matrix(writer, f"{p}.attn_q", (q, s.width), usual)
        add_matrix(writer, f"{p}.attn_k", (kv, s.width), usual)
        add_matrix(writer, f"{p}.attn_v", (kv, s.width), finer)
    if s.arch != "llama":
        add_norm(writer, f"{p}.attn_q_norm", s.head_size)
        add_norm(writer, f"{p}.attn_k_norm", s.head_size)
    add_matrix(writer, f"{p}.attn_output", (s.width, q), usual)
    if not s.experts or index == 0:
        add_ffn(writer, p, "", (), s.ffn, s.width, usual, finer)
        return
    router = rng.normal(0, 0.02, (s.experts, s.width)).astype(np.float32)
    writer.add_tensor(f"{p}.ffn_gate_inp.weight", router)
    writer.add_tensor(f"{p}.exp_probs_b.bias", np.zeros(s.experts, np.float32))
    add_ffn(writer, p, "_exps", (s.experts,), s.expert_ffn, s.width, usual, finer)
    add_ffn(writer, p, "_shexp", (), s.expert_ffn, s.width, usual, finer)


def add_floats(writer: gguf.GGUFWriter, name: str, shape: tuple[int, ...], mean: float = 0) -> None:
    writer.add_tensor(name, rng.normal(mean, 0.02, shape).astype(np.float32))


def add_qwen35_layer(writer: gguf.GGUFWriter, s: Shape, index: int, usual: Type, sensitive: Type) -> None:
    p = f"blk.{index}"
    finer = sensitive if index % 2 == 0 else usual
    add_norm(writer, f"{p}.attn_norm", s.width)
    add_norm(writer, f"{p}.post_attention_norm", s.width)
    add_ffn(writer, p, "", (), s.ffn, s.width, usual, finer)
    if index % 4 == 3:
        q, kv = s.heads * s.head_size, s.kv_heads * s.head_size
        for name, rows in (("q", 2 * q), ("k", kv), ("v", kv)):
            add_matrix(writer, f"{p}.attn_{name}", (rows, s.width), usual)
        add_norm(writer, f"{p}.attn_q_norm", s.head_size)
        add_norm(writer, f"{p}.attn_k_norm", s.head_size)
        add_matrix(writer, f"{p}.attn_output", (s.width, q), usual)
        return
    inner = DELTA_HEADS * DELTA_SIZE
    add_matrix(writer, f"{p}.attn_qkv", (3 * inner, s.width), finer)
    for name, rows in (("attn_gate", inner), ("ssm_alpha", DELTA_HEADS), ("ssm_beta", DELTA_HEADS)):
        add_matrix(writer, f"{p}.{name}", (rows, s.width), usual)
    add_floats(writer, f"{p}.ssm_conv1d.weight", (3 * inner, 4), 0.25)
    add_floats(writer, f"{p}.ssm_dt.bias", (DELTA_HEADS,))
    add_floats(writer, f"{p}.ssm_a", (DELTA_HEADS,), -0.2)
    add_norm(writer, f"{p}.ssm_norm", DELTA_SIZE)
    add_matrix(writer, f"{p}.ssm_out", (s.width, inner), usual)


def add_qwen35_keys(writer: gguf.GGUFWriter) -> None:
    writer.add_rope_dimension_sections([11, 11, 10, 0])
    writer.add_ssm_conv_kernel(4)
    writer.add_ssm_state_size(DELTA_SIZE)
    writer.add_ssm_group_count(DELTA_HEADS)
    writer.add_ssm_time_step_rank(DELTA_HEADS)
    writer.add_ssm_inner_size(DELTA_HEADS * DELTA_SIZE)
    writer.add_uint32("qwen35.full_attention_interval", 4)


def add_bert(writer: gguf.GGUFWriter, s: Shape, kind: Type) -> None:
    def add_layer_norm(name: str) -> None:
        add_norm(writer, name, s.width)
        add_floats(writer, f"{name}.bias", (s.width,))

    writer.add_context_length(512)
    writer.add_layer_norm_eps(1e-12)
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.CLS)
    writer.add_token_type_count(2)
    add_matrix(writer, "token_embd", (s.vocab, s.width), kind)
    add_floats(writer, "position_embd.weight", (512, s.width))
    add_floats(writer, "token_types.weight", (2, s.width))
    add_layer_norm("token_embd_norm")
    shapes = {f"attn_{name}": (s.width, s.width) for name in ("q", "k", "v", "output")}
    shapes |= {"ffn_up": (s.ffn, s.width), "ffn_down": (s.width, s.ffn)}
    for index in range(s.layers):
        for name, shape in shapes.items():
            add_matrix(writer, f"blk.{index}.{name}", shape, kind)
            add_floats(writer, f"blk.{index}.{name}.bias", shape[:1])
        add_layer_norm(f"blk.{index}.attn_output_norm")
        add_layer_norm(f"blk.{index}.layer_output_norm")


def add_vocabulary(writer: gguf.GGUFWriter, size: int) -> None:
    kind = gguf.TokenType
    tokens = ["<unk>", "<s>", "</s>"] + [f"<0x{byte:02X}>" for byte in range(256)]
    kinds = [kind.UNKNOWN, kind.CONTROL, kind.CONTROL] + [kind.BYTE] * 256
    tokens += [f"\u2581w{index}" for index in range(size - len(tokens))]
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_scores([0.0] * size)
    writer.add_token_types(kinds + [kind.NORMAL] * (size - len(kinds)))
    writer.add_unk_token_id(0)
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(2)


def add_decoder(writer: gguf.GGUFWriter, s: Shape, usual: Type, sensitive: Type, output: Type) -> None:
    writer.add_context_length(32768)
    writer.add_head_count_kv(s.kv_heads)
    writer.add_key_length(s.head_size)
    writer.add_value_length(s.head_size)
    writer.add_rope_dimension_count(64 if s.experts or s.arch == "qwen35" else s.head_size)
    writer.add_rope_freq_base(500000.0)
    writer.add_layer_norm_rms_eps(1e-6)
    if s.experts:
        for key, value in {
            "expert_count": s.experts,
            "expert_used_count": s.experts_used,
            "expert_group_count": 8,
            "expert_group_used_count": 4,
            "expert_feed_forward_length": s.expert_ffn,
            "expert_shared_feed_forward_length": s.expert_ffn,
            "expert_shared_count": 1,
            "expert_gating_func": 2,
            "leading_dense_block_count": 1,
        }.items():
            writer.add_uint32(f"{s.arch}.{key}", value)
        writer.add_expert_weights_scale(2.5)
        writer.add_expert_weights_norm(True)
    if s.arch == "qwen35":
        add_qwen35_keys(writer)
    add_matrix(writer, "token_embd", (s.vocab, s.width), output if s.tied else usual)
    for index in range(s.layers):
        (add_qwen35_layer if s.arch == "qwen35" else add_layer)(writer, s, index, usual, sensitive)
    add_norm(writer, "output_norm", s.width)
    if not s.tied:
        add_matrix(writer, "output", (s.vocab, s.width), output)


def write(path: Path, s: Shape, usual: Type, sensitive: Type, output: Type) -> None:
    partial = path.with_suffix(".part")
    writer = gguf.GGUFWriter(partial, s.arch, use_temp_file=True)
    writer.add_block_count(s.layers)
    writer.add_embedding_length(s.width)
    writer.add_feed_forward_length(s.ffn)
    writer.add_head_count(s.heads)
    add_vocabulary(writer, s.vocab)
    if s.arch == "bert":
        add_bert(writer, s, usual)
    else:
        add_decoder(writer, s, usual, sensitive, output)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.rename(path)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in PURE_MODELS if sys.argv[2:] == ["types"] else sys.argv[2:] or MODELS:
        path = folder / f"{name}.gguf"
        if not path.exists():
            write(path, *(MODELS | PURE_MODELS)[name])
        print(path)


if __name__ == "__main__":
    main()
