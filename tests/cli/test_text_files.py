"""Each kind of text file, as editors save it, gives the result of a clean one or a message with the cause."""

import json
import shutil

import pytest

STYLES = {
    "mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "no last line end": lambda text: text.removesuffix("\n").encode(),
    "UTF-16 from Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16BE without a mark": lambda text: text.encode("utf-16-be"),
}
PROSE = "Café crème,\ns'il vous plaît.\n"
SHORT_REPLY = ["-t", 1, "--temp", 0, "-n", 8, "--ignore-eos"]
ECHO = "{% for m in messages %}\n{{ m.content }}é\n{% endfor %}\n"


def pretty(value):
    return json.dumps(value, ensure_ascii=False, indent=2) + "\n"


@pytest.fixture
def home(tmp_path):
    (tmp_path / "mes données (1)").mkdir()
    return tmp_path / "mes données (1)"


@pytest.fixture
def uses(suri, fixtures, home):
    """For each kind, a clean text and what comes of a file of it."""
    model = ["-m", fixtures / "models/llama"]
    output = home / "résultat final"

    def written(*arguments):
        suri.output(*arguments, *model, "-t", 1, "-o", output)
        return output.read_bytes()

    def prompt(*arguments, **options):
        # A state file holds the prompt's tokens, which a random model's reply may not show.
        output.unlink(missing_ok=True)
        reply = suri.run("run", *model, *SHORT_REPLY, "--prompt-cache", output, *arguments, **options)
        assert reply.returncode == 0, reply.stderr
        return reply.stdout, output.read_bytes()

    def verdicts(*arguments, lines):
        found = suri.output("match", *model, *arguments, stdin=lines.encode())
        assert found == "accept\nreject\n"
        return found

    def render(path):
        return suri.output("template", "--chat-template", ECHO, "--variables", path)

    messages = [{"role": "user", "content": PROSE}]
    return {
        "prompt": (PROSE, lambda path: prompt("-f", path)),
        "standard input": (PROSE, lambda path: prompt(stdin=path.read_bytes())),
        "system prompt": (PROSE, lambda path: prompt("-p", "a", "-sysf", path)),
        "template": (ECHO, lambda path: prompt("-p", "a", "--chat-template-file", path)),
        "messages": (pretty(messages), lambda path: prompt("--messages", path)),
        "tools": (pretty([{"name": "café"}]), lambda path: prompt("-p", "a", "--tools", path)),
        "variables": (pretty({"messages": messages}), render),
        "grammar": (
            '# un mot\nroot ::= word "!"\nword ::= "café" # fin\n',
            lambda path: verdicts("--grammar-file", path, lines="café!\ncafe!"),
        ),
        "schema": (pretty({"const": "café"}), lambda path: verdicts("-jf", path, lines='"café"\n"cafe"')),
        "lines to match": (
            "café\nthé\n",
            lambda path: suri.output("match", *model, "--regex", "café", "-f", path),
        ),
        "texts to embed": (PROSE, lambda path: suri.output("embed", *model, "-t", 1, "-f", path)),
        "ids": ("5, 6,\n7 8\n", lambda path: written("logits", "--ids-file", path)),
        "perplexity": (
            PROSE * 4,
            lambda path: suri.output("perplexity", *model, "-t", 1, "-c", 16, "-f", path),
        ),
        "imatrix": (PROSE * 4, lambda path: written("imatrix", "-c", 16, "-f", path)),
    }


@pytest.mark.parametrize(
    "kind",
    ["prompt", "standard input", "system prompt", "template", "messages", "tools", "variables", "grammar"]
    + ["schema", "lines to match", "texts to embed", "ids", "perplexity", "imatrix"],
)
def test_a_file_reads_as_a_clean_one(uses, home, kind):
    text, use = uses[kind]
    path = home / "été 2.txt"
    path.write_bytes(text.encode())
    expected = use(path)
    for name, style in STYLES.items():
        path.write_bytes(style(text))
        assert use(path) == expected, name


@pytest.mark.parametrize(
    ("folder", "command"),
    [
        ("models/llama", "run -p a -n 8 --temp 0 -m {copy}"),
        ("models/bert", "embed -p Café -m {copy}"),
        ("adapters/llama", "embed -p a -m {fixtures}/models/llama --lora {copy}"),
        ("vision/smolvlm", "run -p a -n 8 --temp 0 --image {fixtures}/vision/wide.png -m {copy}"),
    ],
)
def test_the_settings_of_a_folder_read_as_clean_ones(suri, fixtures, home, folder, command):
    copy = shutil.copytree(fixtures / folder, home / "modèle")
    arguments = [word.format(copy=copy, fixtures=fixtures) for word in command.split()] + ["-t", 1]
    texts = {
        path: path.read_bytes().decode() for path in copy.rglob("*") if path.suffix in (".json", ".jinja")
    }
    assert texts
    expected = suri.output(*arguments)
    for name, style in STYLES.items():
        for path, text in texts.items():
            path.write_bytes(style(text))
        assert suri.output(*arguments) == expected, name


@pytest.mark.parametrize(
    "flag", ["-f", "-sysf", "--chat-template-file", "--grammar-file", "-jf", "--messages"]
)
def test_another_encoding_is_named_with_its_line(suri, fixtures, home, flag):
    path = home / "été.txt"
    path.write_bytes("one\r\ncafé\r\n".encode("cp1252"))
    message = suri.error("run", "-m", fixtures / "models/llama", "-p", "a", flag, path)
    assert f"{path}: line 2: byte 0xE9 is not UTF-8; save the file as UTF-8" in message
