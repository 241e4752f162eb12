import json

import pytest
from running import MODELS, ids, running, say

ADAPTERS = MODELS.parent / "adapters"
LORAS = ["--lora-scaled", f"{ADAPTERS}/llama-second:0.8", "--lora", ADAPTERS / "llama.gguf"]
OFF = [{"id": 0, "scale": 0}]


def scores(server, **more):
    return server.greedy(ids(100), **more)["completion_probabilities"]


def scales(server):
    return [entry["scale"] for entry in server.ask("/lora-adapters")]


@pytest.fixture(scope="module")
def adapted():
    with running(*LORAS) as started:
        yield started


def test_a_request_chooses_its_adapters_and_has_their_cache(server, adapted):
    assert server.ask("/lora-adapters") == []
    assert scales(adapted) == [0.8, 1]
    usual = scores(adapted)
    assert adapted.greedy(ids(100), lora=OFF)["timings"]["cache_n"] == 0
    assert scores(adapted, lora=OFF) == scores(server) != usual
    assert scores(adapted, lora=[]) == usual
    assert scores(adapted, lora=[{"id": 1, "scale": 1}, {"id": 0, "scale": 0.8}]) == usual
    embed = {"input": "a cat"}
    assert adapted.post("/embedding", **embed, lora=OFF) == server.post("/embedding", **embed)
    assert adapted.post("/embedding", **embed) != server.post("/embedding", **embed)


def test_the_scales_can_be_set(serve, server):
    vector = [{"id": 0, "scale": 0}]
    started = serve(*LORAS, "--lora-init-without-apply", "--control-vector", ADAPTERS / "control.gguf")
    assert scales(started) == [0, 0]
    assert scores(started, control_vectors=vector) == scores(server) != scores(started)
    chosen = [{"id": 1, "scale": -0.5}]
    expected = scores(started, lora=chosen)
    assert started.ask("/lora-adapters", json.dumps(chosen)) == {"success": True}
    assert (scales(started), scores(started)) == ([0, -0.5], expected)


def test_bad_lists_change_nothing(adapted):
    for given, words in [
        ([{"id": 2, "scale": 1}], "lora[0].id"),
        ([{"id": 0}], "lora[0].scale"),
        ([{"id": 0, "scale": 1e99}], "lora[0].scale"),
        ([{"id": 0, "scale": -1001}], "limit of ±1000"),
        (OFF + OFF, "twice"),
        ({"id": 0}, "a list"),
    ]:
        assert words in adapted.refusal("/lora-adapters", json.dumps(given))
        assert words in adapted.refusal("/completion", {"prompt": "a", "lora": given})
    assert scales(adapted) == [0.8, 1]


def test_a_slot_is_saved_with_its_adapters(serve, tmp_path):
    server = serve(*LORAS, "--slot-save-path", tmp_path, "-c", 256)
    before = scores(server, id_slot=0)
    server.greedy(ids(240, 1), id_slot=1)  # evicts it
    assert server.post("/slots/0?action=save", filename="a")["n_saved"] >= 100
    server = serve(*LORAS, "--slot-save-path", tmp_path)
    restored = server.post("/slots/0?action=restore", filename="a")["n_restored"]
    assert server.post("/slots/0?action=save", filename="b")["n_saved"] == restored
    assert server.greedy(ids(100), lora=OFF)["timings"]["cache_n"] == 0
    after = server.greedy(ids(100))
    assert (after["timings"]["cache_n"], after["completion_probabilities"]) == (99, before)


def test_drafts_are_counted_and_can_be_turned_off(server, serve):
    ask = {"prompt": "a", "grammar": say("the quick brown fox jumps; then a lazy dog wakes up"), "seed": 1}
    before = server.metrics()["suri:accepted_tokens_total"]
    drafted = server.post("/completion", **ask)
    assert drafted["timings"]["draft_n"] >= drafted["timings"]["draft_n_accepted"] > 0
    for off in ({"speculative.n_max": 0}, {"speculative": {"n_max": 0}}):
        plain = server.post("/completion", **ask, **off)
        assert plain["content"] == drafted["content"] and "draft_n" not in plain["timings"]
    assert server.metrics()["suri:accepted_tokens_total"] - before == drafted["timings"]["draft_n_accepted"]
    assert "speculative.p_min" in server.refusal("/completion", {**ask, "speculative.p_min": 2})

    without = serve(env={"LLAMA_ARG_SPEC_TYPE": "none", "LLAMA_ARG_SPEC_DRAFT_CACHE_TYPE_K": "q8_0"})
    assert "draft_n" not in without.post("/completion", **ask)["timings"]
    assert server.ask("/slots")[0]["speculative"] and not without.ask("/slots")[0]["speculative"]
