import json
import struct

import pytest


def gguf_string(data):
    return struct.pack("<Q", len(data)) + data


@pytest.fixture
def sample(fixtures):
    return fixtures / "formats" / "whole.gguf"


@pytest.fixture
def unruly(tmp_path):
    """A file without tensors, whose name, keys and values would upset a terminal or a JSON parser."""
    keys = [
        (b"general.architecture", 4, struct.pack("<I", 7)),
        (b"key\x1b[2J", 8, gguf_string(b'"\\\x00\r\n\xc2\x9b\xff')),
        (b"long", 8, gguf_string(b"x" * 5000)),
        (b"floats", 9, struct.pack("<IQ3f", 6, 3, float("nan"), float("-inf"), 2)),
    ]
    body = b"".join(gguf_string(key) + struct.pack("<I", kind) + value for key, kind, value in keys)
    path = tmp_path / "odd\x07 name.gguf"
    path.write_bytes(b"GGUF" + struct.pack("<IQQ", 3, 0, len(keys)) + body)
    return path


def info(suri, *arguments):
    return json.loads(suri.output("info", "--json", *arguments), parse_constant=pytest.fail)


def lines(suri, *arguments):
    return [" ".join(line.split()) for line in suri.output("info", *arguments).split("\n")]


def test_json_describes_an_unknown_architecture(suri, sample):
    result = info(suri, "-m", sample)
    assert (result["format"], result["architecture"], result["files"]) == ("gguf", "sample", [str(sample)])
    assert (result["parameters"], result["bytes"]) == (5 + 6 + 512, 20 + 12 + 288)
    assert result["bits_per_weight"] == 320 * 8 / 523
    assert result["types"]["NVFP4"] == {"tensors": 1, "parameters": 512, "bytes": 288, "runs": False}
    assert result["tensors"][1] == {"name": "matrix", "type": "F16", "shape": [3, 2], "bytes": 12}
    assert result["metadata"]["integers"] == list(range(100))
    assert result["metadata"]["strings"] == ["", "naïve", "a\nb"]
    assert result["metadata"]["i64"] == -(2**63)
    assert result["metadata"]["flag"] is True


def test_text_is_abridged(suri, sample):
    assert set(lines(suri, "-m", sample)) >= {
        "architecture sample",
        "parameters 523",
        "bits per weight 4.89",
        "NVFP4 1 512 288 (cannot be run)",
        "f32 1e-05",
        "integers [0, 1, 2, 3, 4, 5, ...] (100 values)",
        "matrix F16 [3, 2]",
    }


def test_shards_add_up_to_the_whole(suri, sample):
    result = info(suri, "-m", sample.with_name("split-00003-of-00003.gguf"))
    assert len(result["files"]) == 3
    assert result["tensors"] == info(suri, "-m", sample)["tensors"]


def test_folder(suri, sample):
    folder = sample.with_name("folder")
    result = info(suri, "-m", folder, "--override-kv", "rope_scaling.factor=float:2")
    assert (result["format"], result["architecture"]) == ("huggingface", "sample")
    assert result["metadata"] == {"model_type": "sample", "rope_scaling.factor": 2, "limit": [0, "Infinity"]}
    assert result["generation"] == {"eos_token_id": [1, 2]}
    assert set(result["types"]) == {"F32", "F16", "I64", "BOOL"}
    assert "eos_token_id [1, 2]" in lines(suri, "-m", folder)


def test_json_is_valid_whatever_the_file_holds(suri, unruly):
    result = info(suri, "-m", unruly)
    assert (result["architecture"], result["bits_per_weight"], result["tensors"]) == (None, None, [])
    assert result["metadata"]["key\x1b[2J"] == '"\\\x00\r\n\x9b\ufffd'
    assert result["metadata"]["floats"] == ["NaN", "-Infinity", 2]
    assert isinstance(result["metadata"]["floats"][2], float)
    assert len(result["metadata"]["long"]) == 5000


def test_text_has_no_control_characters(suri, unruly):
    text = suri.output("info", "-m", unruly)
    assert text.replace("\n", "").isprintable()
    assert "key\\x1b[2J" in text
    assert "x...' (5000 bytes)" in text


def test_overrides(suri, sample):
    overrides = ["--override-kv", "general.architecture=str:other", "--override-kv", "new=int:3"]
    result = info(suri, "-m", sample, *overrides)
    assert (result["architecture"], result["metadata"]["new"]) == ("other", 3)


@pytest.mark.parametrize("name", ["whole.gguf", "folder"])
def test_bad_override(suri, sample, name):
    assert "KEY=TYPE:VALUE" in suri.error("info", "-m", sample.with_name(name), "--override-kv", "a=3")


def test_bad_models(suri, sample, tmp_path):
    assert "-m" in suri.error("info")
    path = tmp_path / "cut.gguf"
    assert "No such file" in suri.error("info", "-m", path)
    path.write_bytes(sample.read_bytes()[:1000])
    assert f"{path}: truncated: the file has 1000 bytes" in suri.error("info", "-m", path)
    assert "'cut.gguf'" in suri.error("info", "-m", tmp_path)
