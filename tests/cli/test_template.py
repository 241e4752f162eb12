import json
import struct

import pytest

CHAT = "{{ bos_token }}{% for m in messages %}\n[{{ m.role }}] {{ m.content }}{{ eos_token }}\n{% endfor %}\n"
MESSAGES = [{"role": "user", "content": "海 {{ 1 }}\r\n\0"}]
RENDERED = "[user] 海 {{ 1 }}\r\n\0"


def write(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return path


def write_model(path, chat_template=None):
    """A GGUF file with a three-token vocabulary and no tensors."""

    def string(text):
        return struct.pack("<Q", len(text.encode())) + text.encode()

    fields = {
        "general.architecture": struct.pack("<I", 8) + string("llama"),
        "tokenizer.ggml.model": struct.pack("<I", 8) + string("llama"),
        "tokenizer.ggml.tokens": struct.pack("<IIQ", 9, 8, 3) + b"".join(map(string, ["?", "<s>", "</s>"])),
        "tokenizer.ggml.token_type": struct.pack("<IIQ3i", 9, 5, 3, 2, 3, 3),
        "tokenizer.ggml.scores": struct.pack("<IIQ3f", 9, 6, 3, 0, 0, 0),
        "tokenizer.ggml.bos_token_id": struct.pack("<II", 4, 1),
        "tokenizer.ggml.eos_token_id": struct.pack("<II", 4, 2),
    }
    if chat_template is not None:
        fields["tokenizer.chat_template"] = struct.pack("<I", 8) + string(chat_template)
    header = b"GGUF" + struct.pack("<IQQ", 3, 0, len(fields))
    path.write_bytes(header + b"".join(string(key) + value for key, value in fields.items()))
    return path


@pytest.fixture
def variables(tmp_path):
    return write(tmp_path / "variables.json", json.dumps({"messages": MESSAGES}))


@pytest.fixture
def template(tmp_path):
    return write(tmp_path / "chat.jinja", CHAT)


def test_prints_the_text_unchanged(suri, template, variables):
    assert (
        suri.output("template", "--chat-template-file", template, "--variables", variables) == RENDERED + "\n"
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_reads_files_saved_on_windows(suri, tmp_path, encoding):
    template = write(tmp_path / "chat.jinja", CHAT.replace("\n", "\r\n"), encoding)
    text = json.dumps({"messages": MESSAGES}, indent=1, ensure_ascii=False).replace("\n", "\r\n")
    variables = write(tmp_path / "variables.json", text, encoding)
    assert (
        suri.output("template", "--chat-template-file", template, "--variables", variables) == RENDERED + "\n"
    )


def test_a_model_brings_its_template_and_tokens(suri, tmp_path, variables):
    model = write_model(tmp_path / "model.gguf", CHAT)
    assert suri.output("template", "-m", model, "--variables", variables) == f"<s>{RENDERED}</s>\n"


def test_given_template_and_tokens_win_over_the_models(suri, tmp_path, template):
    model = write_model(tmp_path / "model.gguf", "{{ broken")
    variables = write(tmp_path / "variables.json", json.dumps({"messages": MESSAGES, "eos_token": "."}))
    output = suri.output("template", "-m", model, "--chat-template-file", template, "--variables", variables)
    assert output == f"<s>{RENDERED}.\n"


def test_a_model_without_a_template(suri, tmp_path, variables):
    message = suri.error("template", "-m", write_model(tmp_path / "base.gguf"), "--variables", variables)
    assert "base.gguf: the model has no chat template" in message


def test_missing_flags_and_files(suri, template, variables):
    assert "--chat-template-file" in suri.error("template", "--variables", variables)
    assert "--variables" in suri.error("template", "--chat-template-file", template)
    assert "absent.jinja" in suri.error(
        "template", "--chat-template-file", "absent.jinja", "--variables", variables
    )


def test_an_empty_template_file(suri, tmp_path, variables):
    template = write(tmp_path / "empty.jinja", "")
    message = suri.error("template", "--chat-template-file", template, "--variables", variables)
    assert "empty.jinja: the template file is empty" in message


@pytest.mark.parametrize(("text", "cause"), [("[]", "expected a JSON object"), ("{", "not valid JSON")])
def test_bad_variables(suri, tmp_path, template, text, cause):
    variables = write(tmp_path / "bad.json", text)
    assert f"bad.json: {cause}" in suri.error(
        "template", "--chat-template-file", template, "--variables", variables
    )


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{{ raise_exception('Roles must alternate') }}", "Roles must alternate"),
        ("{{ messages[5].content }}", "undefined"),
        ("{% if %}", "expected an expression"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "limit"),
    ],
)
def test_a_failing_template_prints_only_its_error(suri, tmp_path, variables, source, cause):
    template = write(tmp_path / "bad.jinja", "first line\n" + source)
    message = suri.error("template", "--chat-template-file", template, "--variables", variables)
    assert "bad.jinja: line 2: " in message
    assert cause in message
