"""Cards that have less memory than they claim, or that stop."""

import json

from running import MODELS, ids, running, wait_until


def test_a_card_that_runs_out_of_memory_gets_less(cards):
    whole = cards().plan("-ctk", "f32", "-ctv", "f32", "-ub", 16)[1]["total"]
    warnings = cards(budget=whole * 7 // 8).check_logits("-ub", 16)
    assert "not enough memory" in warnings and "trying again with at most" in warnings


def test_a_card_that_gives_nothing_is_left_out(cards):
    logits, warnings = cards(budget=0).logits()
    assert "trying again" in warnings
    assert (logits == cards().logits("-dev", "none")[0]).all()


def test_a_command_ends_with_a_message_when_the_card_is_lost(cards):
    for submission in (1, 100):  # in the load, and in the reply
        flags = ["-m", MODELS / "llama", "-p", "Hi", "-n", 300, "--ignore-eos", "--spec-type", "none"]
        assert "the device was lost" in cards(lost_at=submission).run("run", *flags, status=1)[1]


def test_a_lost_card_fails_the_requests_and_not_the_server(cards):
    with running("-c", 2048, "--spec-type", "none", env=cards(lost_at=100).env) as server:
        properties = server.ask("/props")
        assert properties["backend"].startswith("Vulkan0") and properties["gpus"][0]["layers"] == 3
        assert len(server.greedy(ids(5))["tokens"]) == 4
        assert server.ask("/health") == {"status": "ok"}

        long = {"prompt": ids(5), "n_predict": 500, "ignore_eos": True}
        whole = server.send("/completion", long)
        events = server.events("/completion", **long)
        response = whole.getresponse()
        assert response.status == 500
        for failure in (events[-1], json.load(response)):
            assert "the device was lost" in failure["error"]["message"]

        assert "the device was lost" in server.refusal("/completion", long, status=500)
        assert "the device was lost" in server.refusal("/embedding", {"input": "a cat"}, status=500)
        wait_until(lambda: server.open("/health").status == 503)
        assert "GPU was lost" in server.refusal("/health", status=503)
        assert server.post("/tokenize", content="a")["tokens"]
        server.stop()
