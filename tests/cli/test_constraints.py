import itertools
import json
import re

import jsonschema
import pytest

SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "minLength": 2, "maxLength": 6},
        "when": {"type": "string", "format": "date"},
        "size": {"type": "number", "exclusiveMinimum": -2, "maximum": 7.5},
        "tags": {"type": "array", "items": {"enum": ["a", "é", 3]}, "uniqueItems": True, "minItems": 2},
    },
    "required": ["name", "when", "size", "tags"],
    "additionalProperties": False,
}
TOOLS = [{"type": "function", "function": {"name": "note", "parameters": SCHEMA}}]


@pytest.fixture
def model(fixtures):
    return ["-m", fixtures / "models/llama"]


@pytest.fixture
def run(suri, model):
    """A random model would fill the context with indents."""
    return lambda *flags: suri.output("run", *model, "-p", "Hi", "--top-k", 0, "-l", "13-inf", *flags)


@pytest.mark.parametrize("seed", range(5))
def test_output_is_valid_under_its_schema(run, seed):
    reply = run("-j", json.dumps(SCHEMA), "-s", seed)
    jsonschema.validate(json.loads(reply), SCHEMA, format_checker=jsonschema.FormatChecker())


def test_a_grammar_or_a_pattern_holds_without_a_template_too(run):
    assert re.fullmatch(r"\d{3}-(yes|no)\n", run("-no-cnv", "--regex", r"\d{3}-(yes|no)"))
    assert re.fullmatch(r"x{2,4}\n", run("--grammar", 'root ::= "x"{2,4}'))


def test_a_prefill_is_part_of_the_constrained_text(run, suri, model):
    assert re.fullmatch(r"No\. \d\n", run("--prefill", "No", "--regex", r"(Yes|No)\. \d"))
    assert "'Maybe'" in suri.error("run", *model, "-p", "Hi", "--prefill", "Maybe", "--regex", "Yes|No")


def test_a_required_call_is_a_line_of_json(run, tmp_path):
    (tmp_path / "my tools.json").write_text(json.dumps(TOOLS), encoding="utf-16")
    call = json.loads(
        run("--tools", tmp_path / "my tools.json", "--tool-choice", "note", "-s", 1, "--rope-scale", 2)
    )
    assert call["name"] == "note"
    jsonschema.validate(call["arguments"], SCHEMA)


def test_reasoning_goes_to_standard_error(suri, model):
    flags = ["--chat-template", "bailing-think", "--reasoning-budget", 6, "--regex", "done", "-s", 1]
    done = suri.run("run", *model, "-p", "Hi", *flags)
    assert (done.stdout, done.stderr.strip() != b"") == (b"done\n", True)


def test_a_prefilled_reasoning_is_no_part_of_the_answer(suri, model):
    flags = ["--prefill", "<think>Well", "--reasoning-budget", 2, "--regex", "done"]
    done = suri.run("run", *model, "-p", "Hi", *flags)
    assert (done.stdout, done.stderr[:4]) == (b"done\n", b"Well")


def test_messages_from_a_file_are_answered(suri, model, tmp_path):
    messages = [{"role": "developer", "content": "Be brief."}, {"role": "user", "content": [{"text": "Hi"}]}]
    (tmp_path / "chat.json").write_text(json.dumps(messages))
    flags = ["run", *model, "-n", 8, "-s", 1]
    assert suri.output(*flags, "--messages", tmp_path / "chat.json") == suri.output(
        *flags, "-sys", "Be brief.", "-p", "Hi"
    )


@pytest.mark.parametrize(
    "flags",
    [
        ["--typical", 0.2],
        ["--tfs", 0.3],
        ["--top-nsigma", 0.5],
        ["--xtc-probability", 1, "--xtc-threshold", 0.001],
        ["--mirostat", 1, "--mirostat-ent", 1],
        ["--mirostat", 2, "--mirostat-ent", 1],
        ["--dynatemp-range", 0.8, "--dynatemp-exp", 1000],
        ["--presence-penalty", -9],
        ["--repeat-penalty", 0.05],
        ["--dry-multiplier", 9, "--dry-allowed-length", 0],
        ["--samplers", "temperature"],
        ["--cfg-scale", 9, "--cfg-negative-prompt", "Bye"],
    ],
)
def test_a_sampling_flag_changes_the_reply(suri, model, flags):
    plain = ["run", *model, "-p", "Hi", "-n", 40, "-s", 1, "--ignore-eos"]
    assert suri.output(*plain, *flags) != suri.output(*plain)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--xtc-threshold", 2], "xtc-threshold"),
        (["--samplers", "top_q"], "top_q"),
        (["-l", "12"], "--logit-bias"),
        (["--cfg-scale", 2], "negative prompt"),
        (["--regex", "a", "-j", "{}"], "only one"),
        (["-j", '{"items": {"uniqueItems": true}}'], "uniqueItems at '#/items'"),
        (["--tool-choice", "required"], "no tool"),
        (["-no-cnv", "--prefill", "a"], "chat template"),
    ],
)
def test_bad_flags_are_named(suri, model, flags, words):
    assert words in suri.error("run", *model, "-p", "Hi", *flags)


def test_match_judges_each_line(suri, model, tmp_path):
    (tmp_path / "list.gbnf").write_bytes(
        b'\xef\xbb\xbfroot ::= item+ # a list\r\nitem ::= "- " [^\\n]+ "\\n"\r\n'
    )
    lines = b"- a\\n- \xc3\xa9\\n\r\n- a\r\n\r\n"
    assert suri.output(
        "match", *model, "-e", "--grammar-file", tmp_path / "list.gbnf", stdin=lines
    ).split() == ["accept", "reject", "reject"]


@pytest.mark.parametrize("pattern", [r"^(a|ab)*b?$", r"\d{2,}-?$", r"^[^a]\w|b-", r"^(?!.*aa)(?=.*1).{2,3}$"])
def test_patterns_match_as_in_python(suri, model, pattern):
    texts = ["".join(letters) for size in range(5) for letters in itertools.product("ab1-", repeat=size)]
    lines = "".join(json.dumps(text) + "\n" for text in texts).encode()
    verdicts = suri.output("match", *model, "-j", json.dumps({"pattern": pattern}), stdin=lines).split()
    assert verdicts == ["accept" if re.search(pattern, text) else "reject" for text in texts]
