import json
import struct

import pytest

FIRST_BYTE = 5  # the id of <0x00>


def gguf_string(text):
    return struct.pack("<Q", len(text.encode())) + text.encode()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A SentencePiece vocabulary without tensors, in which nearly all text falls back to bytes."""
    tokens = ["<unk>", "<s>", "</s>", "▁", "▁a"] + [f"<0x{byte:02X}>" for byte in range(256)]
    types = [2, 3, 3, 1, 1] + [6] * 256
    keys = {
        "model": struct.pack("<I", 8) + gguf_string("llama"),
        "tokens": struct.pack("<IIQ", 9, 8, len(tokens)) + b"".join(map(gguf_string, tokens)),
        "token_type": struct.pack(f"<IIQ{len(types)}i", 9, 5, len(types), *types),
    }
    header = b"GGUF" + struct.pack("<IQQ", 3, 0, len(keys))
    header += b"".join(gguf_string(f"tokenizer.ggml.{key}") + value for key, value in keys.items())
    path = tmp_path_factory.mktemp("tokenize") / "vocabulary.gguf"
    path.write_bytes(header + bytes(-len(header) % 32))
    return path


@pytest.fixture
def bytes_read(suri, model):
    def read(*flags, **options):
        ids = json.loads(suri.output("tokenize", "-m", model, "--ids", "--no-bos", *flags, **options))
        return bytes(token - FIRST_BYTE for token in ids[1:])  # after the space that the model adds

    return read


def test_prints_a_line_for_each_token(suri, model):
    output = suri.output("tokenize", "-m", model, "-p", "a</s>", "--show-count")
    assert output == "     1 -> '<s>'\n     4 -> ' a'\n     2 -> '</s>'\nTotal number of tokens: 3\n"


def test_ids(suri, model):
    assert suri.output("tokenize", "-m", model, "-p", "a a", "--ids") == "[1, 4, 4]\n"
    assert suri.output("tokenize", "-m", model, "-p", "", "--ids", "--no-bos") == "[]\n"


def test_override(suri, model):
    override = "tokenizer.ggml.add_eos_token=bool:true"
    assert (
        suri.output("tokenize", "-m", model, "-p", "a", "--ids", "--override-kv", override) == "[1, 4, 2]\n"
    )


def test_control_tokens_as_text(bytes_read):
    assert bytes_read("-p", "</s>", "--no-parse-special") == b"</s>"


def test_escapes(bytes_read):
    text = r"x\n\t\r\'\"\\n\xfF\x4\q" + "\\"
    assert bytes_read("-p", text) == b"x\n\t\r'\"\\n\xff\\x4\\q\\"
    assert bytes_read("-p", text, "--no-escape") == text.encode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_marked_file_keeps_its_line_ends(bytes_read, tmp_path, encoding):
    path = tmp_path / "text"
    path.write_bytes("\ufeffé\r\n🦆\r".encode(encoding))
    assert bytes_read("-f", path) == "é\r\n🦆\r".encode()


def test_standard_input_may_hold_any_bytes(bytes_read):
    assert bytes_read("--stdin", stdin=b"x\0\xff\0\xe6\0") == b"x\0\xff\0\xe6\0"


def test_errors(suri, model, tmp_path):
    assert "exactly one" in suri.error("tokenize", "-m", model)
    assert "exactly one" in suri.error("tokenize", "-m", model, "-p", "x", "--stdin")
    assert "absent.txt" in suri.error("tokenize", "-m", model, "-f", tmp_path / "absent.txt")
    override = "tokenizer.ggml.model=str:other"
    assert "other" in suri.error("tokenize", "-m", model, "-p", "x", "--override-kv", override)
