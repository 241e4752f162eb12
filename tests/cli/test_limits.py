"""Input just past each limit of docs/limits.md is refused by name, within 2 GB of address space."""

import json
import os
import resource
import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import pytest
from gguf_files import ARRAY, STRING, U8, string, write_gguf

MIB = 1 << 20
FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
LLAMA = FIXTURES / "models/llama"
PEFT = FIXTURES / "adapters/llama-second"
ON_CPU = ["-t", 1, "-dev", "none"]
RUN = ["run", "-m", LLAMA, *ON_CPU, "-n", 1]
HELLO = [*RUN, "-p", "Hello"]
RESCANNING = "(?:(?=[^#]*+)a|(?=[^#]*+)[a-z])+[!?]"  # each of its many steps reads all the text
WIDE_RANGE = r"[\x{100}-\x{10ffff}]"
AMBIGUOUS = "root ::= . (.?){300000}" + "".join(f' | [^\\x{code:02x}] "{code}"' for code in range(33, 127))
PROMPT_BYTES = MIB + 16 * 512


class Files:
    """Makes the inputs of one case."""

    def __init__(self, folder):
        self.folder = folder

    def of(self, content, name="input", size=None):
        """With a `size`, a hole makes up the rest."""
        path = self.folder / name
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if size:
            os.truncate(path, size)
        return path

    def model(self, name, source=LLAMA, **fields):
        """A copy of a folder, with these fields in one of its files."""
        copy = shutil.copytree(source, self.folder / "model")
        (copy / name).write_text(json.dumps(json.loads((copy / name).read_text()) | fields))
        return copy

    def gguf(self, body=b"", tensors=0, keys=0, size=None):
        return ["info", "-m", self.of(b"GGUF" + struct.pack("<IQQ", 3, tensors, keys) + body, "a.gguf", size)]

    def tensor(self, *sizes):
        entry = string("t") + struct.pack(f"<I{len(sizes)}QIQ", len(sizes), *sizes, 0, 0)
        return self.gguf(entry, tensors=1, size=1024)

    def vocabulary(self, tokens):
        keys = {"tokenizer.ggml.model": (STRING, string("llama")), "tokenizer.ggml.tokens": (ARRAY, tokens)}
        return ["tokenize", "-p", "a", "-m", write_gguf(self.folder / "a.gguf", keys, {})]

    def safetensors(self, start, size=None):
        self.of({"model_type": "llama"}, "config.json")
        return ["info", "-m", self.of(start, "model.safetensors", size).parent]

    def config(self, **fields):
        return ["plan", "-m", self.model("config.json", **fields)]

    def tokenizer(self, text="a" * 100, **fields):
        return ["tokenize", "-f", self.of(text), "-m", self.model("tokenizer.json", **fields)]

    def pieces(self, text, **model):
        command = self.tokenizer(text, model=model, added_tokens=[], pre_tokenizer=None, post_processor=None)
        (command[-1] / "tokenizer_config.json").unlink()
        return command

    def split_by(self, pattern, text="a" * 100):
        step = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}
        return self.tokenizer(text, pre_tokenizer=step)

    def adapter(self, **fields):
        return [*HELLO, "--lora", self.model("adapter_config.json", PEFT, **fields)]

    def ranks_by(self, *patterns):
        return self.adapter(rank_pattern=dict.fromkeys(patterns, 1) | {"v_proj": 5})

    def replacing(self, *patterns, text="a"):
        steps = [{"type": "Replace", "pattern": pattern, "content": ""} for pattern in patterns]
        return self.tokenizer(text, normalizer={"type": "Sequence", "normalizers": steps})

    def nested_controls(self, count):
        added = [{"id": 259 + size, "content": "~" * (size + 2), "special": True} for size in range(count)]
        command = self.tokenizer("~" * MIB, added_tokens=added, post_processor=None)
        (command[-1] / "tokenizer_config.json").unlink()
        return [*command, "--no-parse-special"]

    def template(self, source):
        variables = self.of({"messages": []}, "variables.json")
        return ["template", "--chat-template-file", self.of(source), "--variables", variables]

    def chat(self, messages, **fields):
        return [*RUN, "--messages", self.of({"messages": messages, **fields})]

    def grammar(self, source):
        return ["match", "-m", LLAMA, "--grammar-file", self.of(source)]

    def schema(self, schema):
        return ["match", "-m", LLAMA, "--json-schema-file", self.of(schema)]

    def picture(self, content):
        return ["run", "-m", FIXTURES / "vision/qwen2vl", *ON_CPU, "-p", "a", "--image", self.of(content)]


def png(width, height):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + zlib.compress(b"\0")) + chunk(b"IEND")


def jpeg(scans):
    content = bytearray((FIXTURES / "images/progressive.jpg").read_bytes())
    start = content.index(b"\xff\xda")
    content[start + 13] = 0  # the first scan then sends its coefficients in full, and may be repeated
    return bytes(content[:start] + content[start : content.index(b"\xff\xc4", start)] * scans + b"\xff\xd9")


def chained_rules(count):
    """Each can end only once the next can, and each time the root is read again."""
    names = [f"r{index}" for index in range(count)]
    chain = "".join(
        f"{name} ::= {following}\n" for name, following in zip(names, [*names[1:], "a"], strict=True)
    )
    return f'root ::= {"a " * 300_000}{" ".join(names)}\na ::= "x"\n{chain}'


def referring(definition):
    return properties(20_000, {"$ref": "#/$defs/a"}) | {"$defs": {"a": definition, "b": {"$id": "b"}}}


def sized(header):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text


def array_key(depth, count=0):
    return (
        string("k")
        + struct.pack("<I", ARRAY)
        + struct.pack("<IQ", ARRAY, 1) * (depth - 1)
        + struct.pack("<IQ", U8, count)
    )


def user(text="Hello"):
    return {"role": "user", "content": text}


def properties(count, schema):
    return {"type": "object", "properties": {f"p{index}": schema for index in range(count)}}


def reference_chain(length):
    links = {f"d{index}": {"anyOf": [{"$ref": f"#/$defs/d{index + 1}"}]} for index in range(length)}
    return {"$ref": "#/$defs/d0", "$defs": {**links, f"d{length}": {"type": "null"}}}


def branches(count):
    return [{"type": "object", "required": [f"p{index}"]} for index in range(count)]


def many(flag, count):
    return [f"{flag}=x{index}" for index in range(count)]


REPLACE = {"type": "Replace", "pattern": {"String": "a"}, "content": "a" * 100}
WORD_PIECE = {"type": "WordPiece", "unk_token": "?", "vocab": {"?": 0, "a": 1, "##a": 2, "b" * 65000: 3}}
DEEP_VALUE = (
    "{% set n = namespace(v=[]) %}{% for i in range(300) %}{% set n.v = [n.v] %}{% endfor %}{{ n.v }}"
)
HOARD = (
    "{% set text = 'a' * 4096 * 2048 %}"
    "{% set n = namespace(v=[]) %}{% for i in range(17) %}{% set n.v = n.v + [text + 'b'] %}{% endfor %}"
)

CASES = {
    "text file": (lambda f: [*RUN, "-f", f.of("", size=256 * MIB + 1)], "limit of 256 MiB"),
    "endless stream": (lambda f: [*RUN, "-f", "/dev/zero"], "limit of 256 MiB"),
    "JSON depth": (lambda f: f.schema("[" * 257 + "]" * 257), "limit of 256 levels"),
    "JSON values": (
        lambda f: [*RUN, "--messages", f.of(b"[" + b"{}," * (8 * MIB - 1) + b"{}]")],
        "8388608 values",
    ),
    "texts to embed": (lambda f: ["embed", "-m", LLAMA, "-f", f.of("a\n" * (MIB + 1))], "1048576 texts"),
    "prompt tokens": (
        lambda f: [*RUN, "-no-cnv", "-p", "a" * 513],
        "513 tokens, more than the context of 512",
    ),
    "prompt tokens in the most bytes": (
        lambda f: [*RUN, "-no-cnv", "-f", f.of("a" * PROMPT_BYTES)],
        f"{PROMPT_BYTES} tokens, more than the context of 512",
    ),
    "prompt bytes": (
        lambda f: [*RUN, "-f", f.of("a" * (PROMPT_BYTES + 1))],
        f"limit of {PROMPT_BYTES} for a context",
    ),
    "prompt bytes in a smaller context": (
        lambda f: [*RUN, "-no-cnv", "-c", 64, "-f", f.of("a" * (MIB + 1025))],
        "for a context of 64 tokens",
    ),
    "system prompt bytes": (
        lambda f: [*HELLO, "-sysf", f.of("a" * (PROMPT_BYTES + 1))],
        "the system prompt: ",
    ),
    "message bytes": (
        lambda f: f.chat([user("a" * PROMPT_BYTES), user([{"text": "a"}])]),
        f"messages: {PROMPT_BYTES + 1} bytes",
    ),
    "rendered bytes": (
        lambda f: f.chat([user("a" * PROMPT_BYTES)]),
        f"limit of {PROMPT_BYTES} for a context",
    ),
    "bytes to embed": (
        lambda f: ["embed", "-m", LLAMA, "-f", f.of("a\n" + "a" * (PROMPT_BYTES + 1))],
        f"input 2: {PROMPT_BYTES + 1} bytes",
    ),
    "ids": (
        lambda f: ["logits", "-m", LLAMA, *ON_CPU, "-o", f.folder / "out", "--ids-file", f.of("5 " * 513)],
        "513 tokens do not fit",
    ),
    "messages": (lambda f: f.chat([user("")] * 65537), "65537 are more than the limit of 65536"),
    "keys of a message": (lambda f: f.chat([user() | dict.fromkeys(range(255))]), "256, not 257"),
    "tools": (lambda f: f.chat([user()], tools=[{"name": f"t{i}"} for i in range(4097)]), "4096, not 4097"),
    "stop strings": (lambda f: [*HELLO, *many("--reverse-prompt", 1025)], "limit of 1024"),
    "samplers": (lambda f: [*HELLO, "--samplers", ";".join(["top_k"] * 65)], "limit of 64"),
    "DRY's breakers": (lambda f: [*HELLO, *many("--dry-sequence-breaker", 257)], "256, not 257"),
    "threads": (lambda f: ["run", "-m", LLAMA, "-p", "a", "-t", 1025], "1024, not 1025"),
    "context": (lambda f: ["plan", "-m", LLAMA, "-c", (1 << 28) + 1], "268435456, not 268435457"),
    "bench count": (lambda f: ["bench", "-m", LLAMA, "-p", (1 << 24) + 1], "16777216, not 16777217"),
    "ranks": (lambda f: ["plan", "-m", LLAMA, "--ranks", 1025], "1024, not 1025"),
    "GGUF keys": (lambda f: f.gguf(keys=MIB + 1), "keys, over the limit of 1048576"),
    "GGUF tensors": (lambda f: f.gguf(tensors=MIB + 1), "tensors, over the limit of 1048576"),
    "GGUF header": (
        lambda f: f.gguf(struct.pack("<Q", 512 * MIB - 31), keys=1, size=513 * MIB),
        "limit of 512 MiB",
    ),
    "GGUF array values": (
        lambda f: f.gguf(array_key(1, 16 * MIB + 1), keys=1, size=17 * MIB),
        "limit of 16777216",
    ),
    "GGUF array depth": (lambda f: f.gguf(array_key(17), keys=1), "limit of 16"),
    "tensor axes": (lambda f: f.tensor(*[1] * 17), "17 axes, over the limit of 16"),
    "tensor values": (lambda f: f.tensor(1 << 24, (1 << 24) + 1), f"limit of {1 << 48} values"),
    "safetensors header": (
        lambda f: f.safetensors(struct.pack("<Q", 10**8 + 1) + b"{", 10**8 + 9),
        "limit of 100000000",
    ),
    "safetensors axes": (
        lambda f: f.safetensors(
            sized({"t": {"dtype": "F32", "shape": [1] * 17, "data_offsets": [0, 4]}}) + bytes(4)
        ),
        "17 axes, over the limit of 16",
    ),
    "config keys": (lambda f: f.config(**{"k" * MIB: dict.fromkeys(range(64), 1)}), "limit of 64 MiB"),
    "layers": (lambda f: f.config(num_hidden_layers=4097), "limit of 4096"),
    "width": (lambda f: f.config(hidden_size=(1 << 24) + 1), "16777216"),
    "vocabulary": (
        lambda f: f.vocabulary(struct.pack("<IQ", STRING, 8 * MIB + 1) + bytes(64 * MIB + 8)),
        "limit of 8388608 entries",
    ),
    "token bytes": (
        lambda f: f.vocabulary(struct.pack("<IQ", STRING, 1) + string("a" * 65537)),
        "limit of 65536 bytes",
    ),
    "tokenizer pattern bytes": (lambda f: f.split_by("a" * 65537), "limit of 65536 bytes"),
    "tokenizer pattern depth": (lambda f: f.split_by("(" * 65 + "a" + ")" * 65), "limit of 64"),
    "tokenizer pattern items": (lambda f: f.split_by("ab" * 5000), "too large"),
    "steps of one match": (lambda f: f.split_by("(a|aa)+(b|c)"), "cannot search this text"),
    "time of one match": (lambda f: f.split_by(RESCANNING, "a" * 40 + " " * 50_000), "too slow on this text"),
    "time of one match in a long text": (
        lambda f: f.split_by(RESCANNING, "a" * 40 + " " * 20 * MIB),
        "too slow on this text",
    ),
    "time of a large class": (
        lambda f: f.split_by(RESCANNING.replace("#", "é" * 4000), "a" * 40 + "ñ" * 10_000),
        "too slow on this text",
    ),
    "patterns of an adapter": (lambda f: f.ranks_by(*map(str, range(4096))), "limit of 4096"),
    "parameters of an adapter": (lambda f: f.adapter(target_parameters=["a"] * 1025), "limit of 1024"),
    "compiling an adapter's patterns": (
        lambda f: f.ranks_by(*(f"(?i:{WIDE_RANGE * 4}){index}" for index in range(4000))),
        "too slow to compile",
    ),
    "caseless ranges": (lambda f: f.split_by("(?i)" + WIDE_RANGE * 17), "limit of 16 ranges"),
    "compiling a tokenizer's patterns": (
        lambda f: f.replacing(*[{"Regex": "(?i)" + WIDE_RANGE * 16}] * 250),
        "too slow to compile",
    ),
    "time of nested control tokens": (lambda f: f.nested_controls(5000), "too slow on this text"),
    "breaker": (lambda f: [*HELLO, "--dry-sequence-breaker", "a" * 1025], "dry-sequence-breaker"),
    "time of an adapter's patterns": (
        lambda f: f.ranks_by(*(f"(?:.|.){{1,18}}[#{chr(256 + index)}]" for index in range(1000))),
        "too slow to match",
    ),
    "time of many matches": (lambda f: f.split_by("a*[bc]|.", "a" * 200_000), "too slow on this text"),
    "time of many matches in a long text": (
        lambda f: f.split_by("a*[bc]|.", "a" * 20 * MIB),
        "too slow on this text",
    ),
    "time after a quick start": (
        lambda f: f.split_by("a*[bc]|.", "b" * MIB + "a" * 200_000),
        "too slow on this text",
    ),
    "time of one search": (lambda f: f.split_by("(a|aa){1,18}[bc]", "a" * 50_000), "too slow on this text"),
    "time of long pieces": (
        lambda f: f.pieces("a" * 60_000, type="Unigram", unk_id=0, vocab=[["a", -1], ["a" * 65000, -1]]),
        "too slow on this text",
    ),
    "time of long words": (
        lambda f: f.pieces("a" * 60_000, **WORD_PIECE, max_input_chars_per_word=MIB),
        "too slow on this text",
    ),
    "vocabulary bytes": (
        lambda f: f.vocabulary(struct.pack("<IQ", STRING, 513) + string("a" * 65536) * 513),
        "limit of 32 MiB",
    ),
    "tokenizer steps": (
        lambda f: f.tokenizer(normalizer={"type": "Sequence", "normalizers": [{"type": "NFC"}] * 257}),
        "limit of 256 steps",
    ),
    "normalizer growth": (lambda f: f.tokenizer(normalizer=REPLACE), "over 64 times longer"),
    "word": (
        lambda f: [
            "tokenize",
            "-m",
            f.model("tokenizer.json", pre_tokenizer=None),
            "-f",
            f.of("", size=32 * MIB + 1),
        ],
        "limit of 32 MiB",
    ),
    "template source": (lambda f: f.template("a" * (512 * 1024 + 1)), "limit of 512 KiB"),
    "template nesting": (lambda f: f.template("{% if 1 %}" * 101 + "{% endif %}" * 101), "limit of 100"),
    "template chain": (lambda f: f.template("{{ 1" + " + 1" * 257 + " }}"), "limit of 256"),
    "template recursion": (
        lambda f: f.template("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}"),
        "limit of 768",
    ),
    "template values": (lambda f: f.template(DEEP_VALUE), "limit of 300"),
    "template range": (lambda f: f.template("{{ range(100001) }}"), "limit of 100000 items"),
    "template integer": (lambda f: f.template("{{ 2 ** 127 }}"), "limit of 128 bits"),
    "template steps": (
        lambda f: f.template("{% for a in range(100000) %}" * 2 + "{% endfor %}" * 2),
        "40000000 steps",
    ),
    "template probes": (
        lambda f: [*HELLO, "-st", "--chat-template", "{% for a in range(100000) %}" * 2 + "{% endfor %}" * 2],
        "500000 steps",
    ),
    "template memory": (lambda f: f.template(HOARD), "limit of 128 MiB"),
    "template text": (lambda f: f.template("{{ 'a' * 16777217 }}"), "limit of 16 MiB"),
    "grammar bytes": (lambda f: f.grammar("root ::= ".ljust(2 * MIB + 1, ".")), "limit of 2 MiB"),
    "grammar nesting": (lambda f: f.grammar("root ::= " + "(" * 257 + "." + ")" * 257), "more than 256 deep"),
    "grammar signs": (lambda f: f.grammar("root ::= .?????"), "more than 4 signs"),
    "grammar parts": (lambda f: f.grammar("root ::= .{2000001}"), "more than 2000000 parts"),
    "grammar endings": (lambda f: f.grammar(chained_rules(20_000)), "100000000 steps to compile"),
    "empty rules": (lambda f: f.grammar("root ::= " + '""{2} ' * 50_000), "100000000 steps for one token"),
    "one mask": (lambda f: [*HELLO, "--grammar", AMBIGUOUS], "100000000 steps for one token"),
    "trigger": (lambda f: [*f.grammar("root ::= ."), "--grammar-trigger", "a" * 1025], "limit of 1024 bytes"),
    "pattern bytes": (lambda f: f.schema({"pattern": "a" * (2 * MIB + 1)}), "limit of 2 MiB"),
    "pattern nesting": (lambda f: f.schema({"pattern": "(" * 257 + ")" * 257}), "more than 256 deep"),
    "pattern parts": (lambda f: f.schema({"pattern": "(a{2000}){1001}"}), "more than 2000000 parts"),
    "empty choices": (lambda f: f.schema({"pattern": "(" + "|" * 20_000 + "){300000}"}), "steps to compile"),
    "empty repeats": (
        lambda f: f.schema({"pattern": "(" + "a{0}" * 20_000 + "){300000}"}),
        "steps to compile",
    ),
    "large classes": (lambda f: f.schema({"pattern": r"\p{L}" * 400_000}), "steps to compile"),
    "unclosed class": (lambda f: f.schema({"pattern": "[" + "[:" * 500_000}), "is not closed"),
    "pattern states": (lambda f: f.schema({"const": "a" * 500_000}), "limit of 500000 states"),
    "patterns together": (
        lambda f: f.schema({"properties": {i: {"pattern": f"^{i}[ab]*a[ab]{{15}}$"} for i in range(100)}}),
        "100000000 steps to compile",
    ),
    "schema bytes": (lambda f: f.schema("{}".ljust(16 * MIB + 1)), "limit of 16 MiB"),
    "schema path": (lambda f: f.schema({"properties": {"a" * 8180: {}}}), "limit of 8192 bytes"),
    "schema anchors": (
        lambda f: f.schema({"k" * 8000: [{"$anchor": str(i)} for i in range(300_000)]}),
        "100000000 steps to compile",
    ),
    "references to many keys": (
        lambda f: f.schema(referring(dict.fromkeys(range(50_000), 0) | {"type": "null"})),
        "100000000 steps to compile",
    ),
    "references to a long one": (
        lambda f: f.schema(referring({"$ref": "a/../" * 20_000 + "b"})),
        "100000000 steps to compile",
    ),
    "escapes in a reference": (lambda f: f.schema({"$ref": "#/" + "~0" * 2 * MIB}), "points to nothing"),
    "schema nesting": (lambda f: f.schema(reference_chain(256)), "more than 256 deep"),
    "schema alternatives": (lambda f: f.schema({"anyOf": branches(4097)}), "more than 4096 alternatives"),
    "subschemas": (lambda f: f.schema(properties(100_001, {"type": "null"})), "more than 100000 subschemas"),
    "schema work": (
        lambda f: f.schema({"oneOf": [{"minimum": i, "maximum": i, "type": "integer"} for i in range(4000)]}),
        "steps",
    ),
    "unique values": (
        lambda f: f.schema({"items": {"enum": list(range(1025))}, "uniqueItems": True}),
        "up to 1024 listed values",
    ),
    "picture side": (lambda f: f.picture(png(131073, 1)), "limit is 131072 on a side"),
    "picture pixels": (lambda f: f.picture(png(16384, 16385)), "16384 by 16385 pixels, and the limit is"),
    "JPEG scans": (lambda f: f.picture(jpeg(101)), "more than 100 scans"),
    "tile": (
        lambda f: ["plan", "-m", FIXTURES / "vision/qwen2vl", "--image-max-tokens", 16385],
        "limit of 16384",
    ),
}


def cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


@pytest.mark.parametrize("name", CASES)
def test_refusal(suri, launcher, tmp_path, record_property, name):
    make, expected = CASES[name]
    command = [*launcher, suri.path, *map(str, make(Files(tmp_path)))]
    start = cpu_seconds()
    done = subprocess.run(command, input=b"", capture_output=True, timeout=300, check=False)
    record_property("seconds", cpu_seconds() - start)  # for bench/growth.py
    shutil.rmtree(tmp_path)
    message = done.stderr.decode()
    assert (done.returncode, done.stdout, message.count("\n")) == (1, b"", 1), message
    assert expected in message


def test_commas_in_strings_are_no_values(suri, tmp_path):
    files = Files(tmp_path)
    command = files.template("{{ text | length }}")
    files.of({"text": '",' + "," * 16 * MIB}, "variables.json")
    assert suri.output(*command) == str(16 * MIB + 2)


def test_a_rerank_template_that_repeats_its_marks(suri, launcher, tmp_path):
    model = tmp_path / "a.gguf"
    suri.output("convert", FIXTURES / "models/bert-reranker", "-o", model)
    template = "tokenizer.chat_template.rerank=str:" + "{query}" * 10_000
    words = ["rerank", "-m", model, *ON_CPU, "-q", "a" * 100_000, "-p", "a", "--override-kv", template]
    done = subprocess.run([*launcher, suri.path, *map(str, words)], capture_output=True, check=False)
    assert done.returncode == 1 and b"bytes of text are more than the limit" in done.stderr


def test_a_long_text_to_replace_takes_linear_time(suri, tmp_path):
    patterns = [{"String": "a" * 4 * MIB + "b"}, {"String": "a" * MIB}]
    command = Files(tmp_path).replacing(*patterns, text="a" * 8 * MIB + "bc")  # minutes, by a plain search
    assert suri.output(*command) == suri.output("tokenize", "-m", LLAMA, "-p", "c")


def test_a_context_that_is_cut_to_fit_the_cap_runs(suri, launcher, tmp_path):
    if not launcher:
        pytest.skip("a sanitizer allows no cap")
    model = Files(tmp_path).model("config.json", max_position_embeddings=1 << 28)
    words = ["run", "-m", model, *ON_CPU, "-p", "Hello", "-n", 1]
    subprocess.run([*launcher, suri.path, *map(str, words)], input=b"", check=True)
