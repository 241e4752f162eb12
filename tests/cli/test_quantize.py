"""quantize, imatrix, perplexity and info --check, on a random model whose rows divide by 256."""

import json
import shutil
import struct

import numpy as np
import pytest

WIDTH, VOCABULARY, EXPERTS = 256, 259, 4
TEXT = "The tide comes in twice a day, and the owls do not mind. Zürich, 海. " * 3


def write_safetensors(path, tensors):
    header, offset = {}, 0
    for name, values in tensors.items():
        header[name] = {
            "dtype": "F32",
            "shape": values.shape,
            "data_offsets": [offset, offset + values.nbytes],
        }
        offset += values.nbytes
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + b"".join(v.tobytes() for v in tensors.values()))


@pytest.fixture(scope="module")
def weights():
    rng = np.random.default_rng(1)
    layer = "model.layers.0."
    rows = {"model.embed_tokens": VOCABULARY, "lm_head": VOCABULARY, layer + "block_sparse_moe.gate": EXPERTS}
    rows |= {f"{layer}self_attn.{part}_proj": 64 if part in "kv" else WIDTH for part in "qkvo"}
    shapes = {name: (count, WIDTH) for name, count in rows.items()}
    for expert in range(EXPERTS):
        start = f"{layer}block_sparse_moe.experts.{expert}."
        shapes |= {start + "w1": (32, WIDTH), start + "w3": (32, WIDTH), start + "w2": (WIDTH, 32)}
    tensors = {name: rng.normal(0, 0.03, shape) for name, shape in shapes.items()}
    for name in ("model.norm", layer + "input_layernorm", layer + "post_attention_layernorm"):
        tensors[name] = rng.lognormal(0, 0.8, WIDTH)
    return {f"{name}.weight": values.astype(np.float32) for name, values in tensors.items()}


@pytest.fixture(scope="module")
def home(suri, fixtures, weights, tmp_path_factory):
    """Holds folder/, f32.gguf, text.txt and importance.gguf."""
    home = tmp_path_factory.mktemp("my modèls")
    folder = shutil.copytree(fixtures / "models/mixtral", home / "folder")
    config = json.loads((folder / "config.json").read_text())
    config |= {"hidden_size": WIDTH, "head_dim": 64, "num_key_value_heads": 1, "intermediate_size": 32}
    config |= {"num_hidden_layers": 1, "tie_word_embeddings": False, "rms_norm_eps": 1e-6}
    (folder / "config.json").write_text(json.dumps(config))
    write_safetensors(folder / "model.safetensors", weights)
    (home / "text.txt").write_text(TEXT)
    suri.output("convert", folder, home / "f32.gguf", "--outtype", "f32")
    suri.output(
        "imatrix", "-m", home / "f32.gguf", "-f", home / "text.txt", "-c", 64, "-o", home / "importance.gguf"
    )
    return home


def listing(suri, path):
    return json.loads(suri.output("info", "-m", path, "--json"))


def types(suri, path):
    return {
        t["name"].removeprefix("blk.0.").removesuffix(".weight"): t["type"]
        for t in listing(suri, path)["tensors"]
    }


def places(suri, path):
    """Where each tensor's bytes lie: in order at the end of the file, each padded to 32."""
    found, end = {}, path.stat().st_size
    for tensor in reversed(listing(suri, path)["tensors"]):
        end -= tensor["bytes"] + -tensor["bytes"] % 32
        found[tensor["name"]] = slice(end, end + tensor["bytes"])
    return found


def floats(suri, path):
    data = path.read_bytes()
    return {name: np.frombuffer(data[place], np.float32) for name, place in places(suri, path).items()}


def chunks_of(suri, home):
    ids = json.loads(suri.output("tokenize", "-m", home / "f32.gguf", "-f", home / "text.txt", "--ids"))
    return np.array(ids[: len(ids) // 64 * 64]).reshape(-1, 64)


def scores(suri, home, model, *flags):
    common = ["-f", home / "text.txt", "-c", 64, "--json", "--reference", home / "f32.gguf"]
    return json.loads(suri.output("perplexity", "-m", model, *common, *flags))


@pytest.fixture
def quantize(suri, home, tmp_path):
    def make(kind, *flags, name="out.gguf"):
        suri.output("quantize", home / "f32.gguf", tmp_path / name, kind, *flags)
        return tmp_path / name

    return make


def test_more_bits_are_closer_and_importance_helps(suri, home, quantize):
    def divergence(kind, *flags):
        return scores(suri, home, quantize(kind, "--pure", *flags))["kl_divergence"]

    informed = [
        divergence(kind, "--imatrix", home / "importance.gguf") for kind in ("iq2_xs", "Q3_K", "15", "q6_k")
    ]
    assert informed == sorted(informed, reverse=True)
    assert informed[0] < 0.8 * divergence("iq2_xs")


def test_a_mix_gives_each_role_its_type(suri, quantize):
    found = types(suri, quantize("Q3_K_M"))
    expected = {"token_embd": "Q3_K", "output": "Q6_K", "attn_q": "Q3_K", "attn_v": "Q5_K"}
    expected |= {"ffn_up_exps": "Q3_K", "ffn_down_exps": "Q5_0", "ffn_gate_inp": "F32", "attn_norm": "F32"}
    assert {role: found[role] for role in expected} == expected
    found = types(suri, quantize("MXFP4_MOE"))
    assert (found["attn_q"], found["ffn_up_exps"]) == ("Q8_0", "MXFP4")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_overrides(suri, quantize, tmp_path, encoding):
    (tmp_path / "types.txt").write_bytes("attn_q=q2_k\r\nffn_(up|gate)=F16\r\n".encode(encoding))
    flags = ["--tensor-type", "attn_[qk]=q5_1", "--tensor-type-file", tmp_path / "types.txt"]
    flags += [
        "--token-embedding-type",
        "q8_0",
        "--leave-output-tensor",
        "--override-kv",
        "general.name=str:Mine",
    ]
    file = quantize("Q4_0", *flags)
    found = types(suri, file)
    roles = ["attn_q", "attn_k", "attn_v", "ffn_up_exps", "ffn_gate_inp", "token_embd", "output"]
    assert [found[role] for role in roles] == ["Q5_1", "Q5_1", "Q4_0", "F16", "F32", "Q8_0", "F32"]
    keys = listing(suri, file)["metadata"]
    assert (keys["general.name"], keys["general.file_type"]) == ("Mine", 2)


def test_the_same_file_whatever_the_way(suri, home, quantize, tmp_path):
    flags = ["--imatrix", home / "importance.gguf"]
    expected = quantize("IQ4_XS", *flags, "-t", 1).read_bytes()
    assert quantize("IQ4_XS", *flags, "-t", 3).read_bytes() == expected
    suri.output("convert", home / "folder", tmp_path / "direct.gguf", "--outtype", "iq4_xs", *flags)
    assert (tmp_path / "direct.gguf").read_bytes() == expected


def test_quantizing_at_load_takes_the_same_names(suri, home, quantize):
    ahead = quantize("Q3_K_S", "--output-tensor-type", "q8_0", "--token-embedding-type", "q8_0")
    assert scores(suri, home, home / "folder", "--quant", "q3_k_s") == scores(suri, home, ahead)


def test_refusals_leave_no_file(suri, home, quantize, tmp_path):
    done = quantize("Q8_0")

    def refusal(source, *words):
        result = suri.run("quantize", source, tmp_path / "new.gguf", *words)
        assert (result.returncode, list(tmp_path.glob("*new*")) + list(tmp_path.glob(".*"))) == (1, [])
        return result.stderr.decode().splitlines()[-1]

    source = home / "f32.gguf"
    assert "Q4_K_M" in refusal(source, "Q7")
    assert "--allow-requantize" in refusal(done, "Q4_0")
    assert "suri convert" in refusal(home / "folder", "Q4_0")
    assert "'atn_q'" in refusal(source, "Q4_0", "--tensor-type", "atn_q=q8_0")
    assert "PATTERN=TYPE" in refusal(source, "Q4_0", "--tensor-type", "q8_0")
    assert "not an importance file" in refusal(source, "Q4_0", "--imatrix", source)
    assert "not an importance file" in refusal(source, "Q4_0", "--imatrix", home / "text.txt")
    damaged = bytearray(source.read_bytes())
    start = places(suri, source)["blk.0.attn_k.weight"].start + 5 * 4 * WIDTH
    damaged[start : start + 4] = struct.pack("<f", np.nan)
    (tmp_path / "nan.gguf").write_bytes(damaged)
    assert "row 5 of tensor 'blk.0.attn_k.weight'" in refusal(tmp_path / "nan.gguf", "Q4_K_M")
    suri.output("quantize", done, tmp_path / "again.gguf", "Q4_0", "--allow-requantize")


def test_importance_is_the_sum_of_squared_inputs(suri, home, weights):
    found = floats(suri, home / "importance.gguf")
    rows = weights["model.embed_tokens.weight"][chunks_of(suri, home).ravel()]
    normed = rows / np.sqrt((rows**2).mean(axis=1, keepdims=True) + 1e-6)
    expected = ((normed * weights["model.layers.0.input_layernorm.weight"]) ** 2).sum(axis=0)
    assert np.allclose(found["blk.0.attn_v.weight.in_sum2"], expected, rtol=1e-4)
    assert found["blk.0.attn_v.weight.counts"] == found["output.weight.counts"] == len(rows)
    # Each token visits two experts, whose inputs so add up to twice the router's.
    assert found["blk.0.ffn_down_exps.weight.counts"].sum() == 2 * len(rows)
    by_expert = found["blk.0.ffn_up_exps.weight.in_sum2"].reshape(EXPERTS, WIDTH)
    assert np.allclose(by_expert.sum(axis=0), 2 * found["blk.0.ffn_gate_inp.weight.in_sum2"], rtol=1e-4)


def test_importance_files_add_up(suri, home, tmp_path):
    common = [
        "imatrix",
        "-m",
        home / "folder",
        "-f",
        home / "text.txt",
        "-c",
        64,
        "-o",
        tmp_path / "sum.gguf",
    ]
    suri.output(*common, "--chunks", 1, "-t", 1)
    suri.output(*common, "--from-chunk", 1, "--in-file", tmp_path / "sum.gguf", "-ub", 7)
    found = floats(suri, tmp_path / "sum.gguf")
    for name, expected in floats(suri, home / "importance.gguf").items():
        assert np.allclose(found[name], expected, rtol=1e-5), name


def test_the_older_importance_format(suri, home, quantize, tmp_path):
    def old_file(size):
        name, values = (
            b"blk.0.attn_q.weight",
            floats(suri, home / "importance.gguf")["blk.0.attn_q.weight.in_sum2"],
        )
        entry = struct.pack("<i", len(name)) + name + struct.pack("<ii", 192, size) + values[:size].tobytes()
        (tmp_path / "old.dat").write_bytes(struct.pack("<i", 1) + entry + struct.pack("<ii", 3, 1) + b"t")
        return tmp_path / "old.dat"

    def query_bytes(*flags):
        file = quantize("Q4_K_S", *flags)
        return file.read_bytes()[places(suri, file)["blk.0.attn_q.weight"]]

    expected = query_bytes("--imatrix", home / "importance.gguf")
    assert query_bytes("--imatrix", old_file(WIDTH)) == expected
    assert (
        query_bytes("--imatrix", home / "importance.gguf", "--exclude-weights", "attn_q")
        == query_bytes()
        != expected
    )
    other = old_file(32)
    assert f"{other} has 32 values" in suri.error(
        "quantize", home / "f32.gguf", tmp_path / "x", "Q4_0", "--imatrix", other
    )


@pytest.mark.parametrize("name", ["deepseek2", "llama4", "qwen3next", "qwen35moe", "nemotron"])
def test_a_folders_importance_is_that_of_its_file(suri, fixtures, home, tmp_path, name):
    folder, file = fixtures / "families" / name, tmp_path / "f32.gguf"
    suri.output("convert", folder, file, "--outtype", "f32")
    for source, target in ((folder, "of-folder"), (file, "of-file")):
        suri.output("imatrix", "-m", source, "-f", home / "text.txt", "-c", 32, "-o", tmp_path / target)
    found, expected = floats(suri, tmp_path / "of-folder"), floats(suri, tmp_path / "of-file")
    assert found.keys() == expected.keys()
    assert all(np.allclose(found[key], expected[key], rtol=1e-3) for key in expected)
    done = suri.run("quantize", file, tmp_path / "small.gguf", "Q4_0", "--imatrix", tmp_path / "of-folder")
    assert done.returncode == 0 and b"no importance" not in done.stderr


def test_every_family_can_be_quantized(suri, fixtures, tmp_path):
    for folder in sorted(config.parent for config in fixtures.glob("families/*/config.json")):
        suri.output("convert", folder, tmp_path / "m.gguf", "--outtype", "q4_k_m")
        suri.output("plan", "-m", tmp_path / "m.gguf", "-c", 64)


def test_no_input_is_replaced(suri, home, tmp_path):
    own = shutil.copytree(home, tmp_path / "home")
    measure = ["imatrix", "-m", own / "folder", "-f", own / "text.txt", "-c", 64, "-o"]
    for target in ("folder/model.safetensors", "folder/config.json", "text.txt"):
        assert "would replace" in suri.error(*measure, own / target)
    for target, flags in (("importance.gguf", []), ("f32.gguf", ["--dry-run"])):
        words = [own / "f32.gguf", own / target, "Q4_0", "--imatrix", own / "importance.gguf", *flags]
        assert b"would replace" in suri.run("quantize", *words).stderr


def test_new_keys_must_fit_the_model(suri, home, tmp_path):
    words = ["quantize", home / "f32.gguf", tmp_path / "m.gguf", "Q8_0", "--override-kv"]
    assert "blk.1." in suri.error(*words, "llama.block_count=int:9")
    suri.output(*words, "llama.rope.freq_base=int:20000")
    assert b"llama.rope.freq_base" + struct.pack("<If", 6, 20000) in (tmp_path / "m.gguf").read_bytes()


def test_a_perplexity_that_overflows_is_null_in_json(suri, fixtures, home, tmp_path):
    model = shutil.copytree(fixtures / "models/granite-dense", tmp_path / "model")
    config = json.loads((model / "config.json").read_text()) | {"logits_scaling": 1e-4}
    (model / "config.json").write_text(json.dumps(config))
    words = ["perplexity", "-m", model, "-f", home / "text.txt", "-c", 32, "--chunks", 1, "--json"]
    assert json.loads(suri.output(*words))["perplexity"] is None


@pytest.mark.parametrize("count", [0, -5])
def test_a_count_of_chunks_that_means_nothing(suri, home, count):
    words = ["perplexity", "-m", home / "f32.gguf", "-f", home / "text.txt", "-c", 32, "--chunks", count]
    assert "1 or more, or -1 for all" in suri.error(*words)


def test_perplexity_scores_the_second_half_of_each_chunk(suri, home, quantize, tmp_path):
    model, chunks = quantize("Q2_K"), chunks_of(suri, home)

    def log_probabilities(path):
        parts = []
        for ids in chunks:
            (tmp_path / "ids").write_text(" ".join(map(str, ids)))
            suri.output("logits", "-m", path, "--ids-file", tmp_path / "ids", "-o", tmp_path / "out.npy")
            parts.append(np.load(tmp_path / "out.npy")[32:63].astype(np.float64))
        logits = np.concatenate(parts)
        return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))

    own, reference, found = (
        log_probabilities(model),
        log_probabilities(home / "f32.gguf"),
        scores(suri, home, model),
    )
    wanted = np.arange(len(own)), chunks[:, 33:].ravel()
    assert found["tokens"] == 3 * 31
    assert found["perplexity"] == pytest.approx(np.exp(-own[wanted].mean()), rel=1e-5)
    assert found["reference_perplexity"] == pytest.approx(np.exp(-reference[wanted].mean()), rel=1e-5)
    assert found["kl_divergence"] == pytest.approx(
        (np.exp(reference) * (reference - own)).sum(axis=1).mean(), rel=1e-4
    )
    assert found["top_token_agreement"] == pytest.approx(
        (own.argmax(axis=1) == reference.argmax(axis=1)).mean()
    )
    assert "one chunk needs 512" in suri.error("perplexity", "-m", model, "-f", home / "text.txt")


def test_check_finds_bad_scales_and_missing_data(suri, quantize):
    file = quantize("Q4_0")
    assert "No faults" in suri.output("info", "-m", file, "--check")
    data, where = bytearray(file.read_bytes()), places(suri, file)
    start = where["blk.0.attn_q.weight"].start + 18 * 8 * 3
    data[start : start + 2] = b"\x00\x7c"
    data[where["blk.0.attn_k.weight"]] = bytes(64 * 8 * 18)
    file.write_bytes(data)
    done = suri.run("info", "-m", file, "--check", "--json")
    assert done.returncode == 1
    assert {fault["tensor"]: fault["cause"] for fault in json.loads(done.stdout)["faults"]} == {
        "blk.0.attn_k.weight": "every value is zero",
        "blk.0.attn_q.weight": "blocks whose scale is NaN or infinite: 1, the first in row 3",
    }
