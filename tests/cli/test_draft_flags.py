import json
import re

import pytest


@pytest.fixture
def run(suri):
    """The reply, and the count of accepted tokens."""

    def reply(model, *flags):
        done = suri.run(
            "run", "-m", model, "-t", 1, "-p", "Hi", "-n", 60, "--temp", 0, "--show-timings", *flags
        )
        assert done.returncode == 0, done.stderr
        return done.stdout, int(re.search(rb"(\d+) accepted", done.stderr)[1])

    return reply


def test_each_source_can_be_chosen(run, fixtures):
    model = fixtures / "models/llama"
    forced = ["--grammar", 'root ::= "the quick brown fox jumps; then a lazy dog wakes up"']
    for kind, flags in [("draft-simple", ["-md", model, "--ignore-eos"]), ("grammar", forced)]:
        text, accepted = run(model, *flags, "--spec-type", kind)
        assert accepted > 0
        assert run(model, *flags, "--spec-type", "none") == run(model, *flags, "--draft-max", 0) == (text, 0)


def test_the_plan_has_what_drafts_take(suri, fixtures):
    def plan(*flags):
        return json.loads(suri.output("plan", "--json", "-m", model, *flags))["devices"][0]

    model = fixtures / "drafting/glm4moe"
    assert plan()["weights"] > plan("--spec-type", "ngram-mod,ngram-simple")["weights"]
    assert plan("-md", model)["weights"] == plan("--spec-type", "none")["weights"]
    assert plan("-md", model, "-ctkd", "f32")["draft"] > plan("-md", model)["draft"] > plan()["draft"] == 0


def test_a_model_runs_without_a_nextn_layer_that_is_faulty(suri, run, fixtures, tmp_path):
    path = tmp_path / "model.gguf"
    suri.output("convert", fixtures / "drafting/glm4moe", "--outfile", path)
    text, _ = run(path)
    path.write_bytes(path.read_bytes().replace(b"blk.2.attn_q.weight", b"blk.2.attn_x.weight"))
    assert run(path)[0] == text
    assert b"blk.2.attn_q.weight" in suri.run("run", "-m", path, "-p", "Hi", "-n", 1).stderr


def test_bad_values_are_named(suri, fixtures):
    for flags, words in [
        (["--spec-type", "lookahead"], "'lookahead'"),
        (["--spec-type", "draft-simple"], "needs a draft model"),
        (["--draft-p-min", 2], "--spec-draft-p-min"),
        (["-md", "a", "-hfd", "a/b"], "only one"),
        (["-md", fixtures / "models/t5"], "draft model"),
    ]:
        assert words in suri.error("run", "-m", fixtures / "models/llama", "-p", "Hi", *flags)
