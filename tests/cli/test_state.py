"""`run` with state files, stop strings and context shift, and `plan`."""

import json
import re

import pytest

PROMPT = "A prompt that is longer than the window of any fixture. " * 4


@pytest.fixture
def run(suri, fixtures):
    def reply_and_cached(name, *flags, prompt=PROMPT):
        common = ["-p", prompt, "-s", 1, "-n", 90, "--ignore-eos", "--show-timings"]
        done = suri.run("run", "-m", fixtures / "models" / name, *common, *flags)
        assert done.returncode == 0, done.stderr
        prompt_tokens, cached = map(
            int, re.search(rb"prompt: (\d+) tokens, (\d+) cached", done.stderr).groups()
        )
        return done.stdout, prompt_tokens - cached

    return reply_and_cached


@pytest.mark.parametrize("name", ["llama", "gemma3", "granitehybrid", "qwen35", "t5"])
def test_a_state_file_spares_the_prompt(run, name, tmp_path):
    file = tmp_path / "mon état.bin"
    reply, read = run(name, "--prompt-cache", file)
    assert read > 200
    for _ in range(2):
        assert run(name, "--prompt-cache", file) == (reply, 0 if name == "t5" else 1)


def test_a_read_only_state_file_stays_as_it_is(run, tmp_path):
    file = tmp_path / "state"
    run("qwen35", "--prompt-cache", file)
    saved = file.read_bytes()
    flags = ["--prompt-cache", file, "--prompt-cache-ro", "--prompt-cache-all"]
    reply, _ = run("qwen35", *flags, prompt=PROMPT + "More.")
    assert reply == run("qwen35", prompt=PROMPT + "More.")[0]
    assert file.read_bytes() == saved


@pytest.mark.parametrize("name", ["llama", "gemma3", "qwen35"])
def test_a_state_file_goes_with_context_shift(run, name, tmp_path):
    flags = ["-c", 256, "--context-shift"]
    for _ in range(2):
        assert run(name, *flags, "--prompt-cache", tmp_path / "state")[0] == run(name, *flags)[0]


def test_a_foreign_file_is_refused_and_kept(run, suri, fixtures, tmp_path):
    file = tmp_path / "state"
    run("llama", "--prompt-cache", file)
    for content, words in ((file.read_bytes(), "another model"), (b"my notes", "not a state file")):
        file.write_bytes(content)
        assert words in suri.error("run", "-m", fixtures / "models/qwen2", "-p", "Hi", "--prompt-cache", file)
        assert file.read_bytes() == content


@pytest.mark.parametrize("name", ["gemma3", "granitehybrid"])
@pytest.mark.parametrize("version", [1, 2])
def test_state_files_of_each_version_still_open(run, fixtures, name, version):
    file = fixtures / "states" / f"{name}.v{version}"
    assert run(name, "--prompt-cache", file, "--prompt-cache-ro", prompt="Version 1. " * 9)[1] == 1


def test_stop_strings_and_context_shift(run):
    whole = run("llama")[0].decode()
    stop = re.findall("[a-zA-Z]", whole)[3]
    assert run("llama", "-r", stop)[0].decode() == whole[: whole.index(stop)] + "\n"
    assert len(run("llama", "-c", 256)[0]) < len(run("llama", "-c", 256, "--context-shift", "--keep", 8)[0])


def test_plan(suri, fixtures):
    def plan(name, *flags):
        return json.loads(suri.output("plan", "-m", fixtures / "models" / name, "--json", *flags))

    # 2 layers, 2 heads, 8 keys and 8 values padded to 16, of 2 bytes.
    assert plan("llama", "-c", 640)["devices"][0]["cache"] == 640 * 2 * 2 * (8 + 16) * 2
    assert (plan("llama")["context"], plan("llama", "-c", 640)["max_length"]) == (512, 512)
    assert plan("llama")["devices"][0]["snapshots"] == 0 < plan("qwen35")["devices"][0]["snapshots"]
    assert plan("qwen35", "--snapshot-ram", 0)["snapshot_count"] == 0
    assert "scratch" in suri.output("plan", "-m", fixtures / "models/bert")


def test_a_context_that_cannot_fit_says_what_would(suri, fixtures):
    flags = ["-m", fixtures / "models/qwen3", "-c", 2**28, "-ctk", "f32", "-ctv", "f32", "-np", 4096]
    available = json.loads(suri.run("plan", *flags, "--json").stdout)["devices"][0]
    if available["total"] < available["available"]:
        pytest.skip("this machine has the memory")
    done = suri.run("plan", *flags)
    assert done.returncode == 1
    assert re.search(rb"\d+ tokens would fit", done.stderr)
