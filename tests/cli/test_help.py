"""The examples in the help, and the numbers that flags take."""

import json
import re
import shlex
import shutil

import pytest

# These would reach the hub or a port, or need more files, so they are only parsed.
ONLY_PARSED = {"serve", "pull", "rm", "merge"}


def example_in(text):
    (line,) = re.findall(r"^Example: suri (.*)$", text, re.MULTILINE)
    return shlex.split(line)


@pytest.fixture(scope="module")
def examples(suri):
    names = re.findall(r"^  ([a-z]+) ", suri.output("--help"), re.MULTILINE)
    assert {"run", "merge"} <= set(names)
    return {name: example_in(suri.output(name, "--help")) for name in names}


def test_the_program_and_each_command_have_an_example_that_parses(suri, examples):
    assert [name for name, words in examples.items() if words[0] != name] == []
    for words in [example_in(suri.output("--help")), *examples.values()]:
        assert f"Usage: suri {words[0]} " in suri.output(*words, "--help")
        assert "unknown flag" in suri.error(*words, "--no-such-flag", "--help")


def test_the_examples_run(suri, examples, fixtures, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(fixtures / "models/mistral", "model-folder")
    suri.output("convert", "model-folder", "model.gguf", "--override-kv", "llama.context_length=int:8192")
    suri.output("convert", fixtures / "models/bert-reranker", "reranker.gguf")
    (tmp_path / "lines.txt").write_text("In a barn.\n12\n")
    (tmp_path / "text.txt").write_text("The tide comes in twice a day. " * 20)
    (tmp_path / "ids.txt").write_text("3 4 5")
    (tmp_path / "chat.json").write_text(json.dumps({"messages": [{"role": "user", "content": "Hi"}]}))
    for name in examples.keys() - ONLY_PARSED:
        done = suri.run(*examples[name], env={"HF_HUB_CACHE": str(tmp_path / "hub")})
        assert done.returncode == 0, (name, done.stderr)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--temp", "1e39"], "out of range"),
        (["--temp", "-1e999"], "out of range"),
        (["--temp", "1e-50"], "out of range"),
        (["--temp", "inf"], "not a number"),
        (["--temp", "0,5"], "not a number"),
        (["--temp", ""], "not a number"),
        (["--top-k", "0.5"], "not a whole number"),
        (["-l", "3+1e39"], "--logit-bias"),
        (["-l", "3+"], "--logit-bias"),
    ],
)
def test_a_bad_number_is_refused(suri, fixtures, flags, words):
    assert words in suri.error("run", "-m", fixtures / "models/mistral", "-p", "Hi", "-n", 1, *flags)
