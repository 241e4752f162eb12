"""llama-server's own routes, flags and variables."""

import json
import shutil

import pytest
from running import CHAT, HELLO, MODELS, ids, say, start_error


def test_a_completion_reports_itself(server):
    ask = {"prompt": ["a", 70], "grammar": say("x\ny z"), "stop": [" z"], "top_k": 7, "seed": 5}
    reply = server.post("/completion", **ask)
    assert (reply["content"], reply["stop_type"], reply["stopping_word"]) == ("x\ny", "word", " z")
    assert reply["has_new_line"] and reply["tokens_evaluated"] == 2
    *chunks, last = server.events("/completion", **ask, response_fields=["stop", "generation_settings/top_k"])
    assert "".join(chunk["content"] for chunk in chunks) == "x\ny"
    assert last == {"stop": True, "generation_settings/top_k": 7}
    assert [reply["index"] for reply in server.greedy(["a", "b"], n_cmpl=2)] == [0, 1, 2, 3]


def test_probabilities_can_be_those_after_sampling(server):
    reply = server.greedy(
        ids(3), 1, temperature=1, top_k=3, top_p=1, min_p=0, n_probs=9, post_sampling_probs=True
    )
    likeliest = reply["completion_probabilities"][0]["top_probs"]
    assert len(likeliest) == 3 and sum(item["prob"] for item in likeliest) == pytest.approx(1)


def test_progress_rises_to_the_whole_prompt(server):
    chunks = server.events("/completion", prompt=ids(3000, 9), n_predict=1, return_progress=True)
    read = [chunk["prompt_progress"]["processed"] for chunk in chunks if "prompt_progress" in chunk]
    assert read == sorted(read) and read[-1] == 3000


def test_tokens_go_both_ways(server):
    tokens = server.post("/tokenize", content="é<|im_end|>", with_pieces=True)["tokens"]
    assert [token["piece"] for token in tokens] == [[0xC3], [0xA9], "<|im_end|>"]
    assert server.post("/detokenize", tokens=[token["id"] for token in tokens])["content"] == "é<|im_end|>"
    assert len(server.post("/tokenize", content="<|im_end|>", parse_special=False)["tokens"]) == 10
    assert "tokens" in server.refusal("/detokenize", {"tokens": [-1]})


def test_a_gap_is_shown_between_its_markers(serve, server, tmp_path):
    ask = {"input_prefix": "a<|fim_middle|>", "input_suffix": "c", "prompt": "b", "grammar": say("x\n  y\nz")}
    assert "gap" in server.refusal("/infill", ask)
    coder = shutil.copytree(MODELS / "llama", tmp_path / "coder")
    text = (coder / "tokenizer.json").read_text()
    for old, new in (("endoftext", "fim_prefix"), ("im_start", "fim_suffix"), ("im_end", "fim_middle")):
        text = text.replace(f"<|{old}|>", f"<|{new}|>")
    (coder / "tokenizer.json").write_text(text)
    (coder / "tokenizer_config.json").write_text("{}")
    server = serve("-m", coder, "-c", 128)
    reply = server.post(
        "/infill", **ask, n_indent=2, samplers=["top_k", "infill"], input_extra=[{"text": "e"}]
    )
    assert reply["prompt"].endswith("e<|fim_prefix|>a<|fim_middle|>b<|fim_suffix|>c<|fim_middle|>")
    assert reply["content"] == "x\n  y\n" and reply["tokens_evaluated"] > 20
    long = server.post("/infill", input_prefix="a" * 900 + "!", input_suffix="?" + "c" * 900, n_predict=9)
    assert "a!<|fim_suffix|>?c" in long["prompt"] and long["tokens_evaluated"] <= 128 - 9


def test_metrics_count_tokens_hits_and_waits(serve):
    server = serve("--metrics")
    for _ in range(2):
        server.greedy(ids(100), 5)
    metrics = server.metrics()
    assert (metrics["llamacpp:prompt_tokens_total"], metrics["llamacpp:tokens_predicted_total"]) == (101, 10)
    assert (metrics["suri:cache_hits_total"], metrics["suri:cached_tokens_total"]) == (1, 99)
    assert (
        metrics["suri:time_to_first_token_seconds_count"]
        == metrics['suri:responses_total{status="200"}']
        == 2
    )
    assert "--metrics" in serve().refusal("/metrics")


def test_flags_are_the_defaults_of_requests(serve):
    server = serve("--temp", 0.3, "-n", 3, "-s", 7, "--ignore-eos", "-a", "one,two", "-np", 3, "-c", 300)
    properties = server.ask("/props")
    assert properties["default_generation_settings"]["params"]["temperature"] == 0.3
    assert (properties["default_generation_settings"]["n_ctx"], len(server.ask("/slots"))) == (300, 3)
    assert server.ask("/v1/models")["data"][0]["id"] == server.ask("/v1/models/one")["id"] == "one"
    replies = [server.post(CHAT, messages=HELLO) for _ in range(2)]
    assert replies[0]["choices"] == replies[1]["choices"] and replies[0]["usage"]["completion_tokens"] == 3


def test_flags_without_a_meaning_change_nothing(serve):
    flags = ["--jinja", "-fa", "on", "--kv-unified", "-cb", "--swa-full", "-ngl", 99, "--no-warmup", "-fa"]
    plain, flagged = (
        server.greedy(ids(20))["completion_probabilities"] for server in (serve(), serve(*flags))
    )
    assert plain == flagged
    assert "--lora" in start_error("--lora", "x.gguf")


def test_variables_stand_in_for_flags(serve):
    env = {"LLAMA_ARG_CTX_SIZE": "200", "LLAMA_ARG_N_PARALLEL": "2", "LLAMA_ARG_ENDPOINT_METRICS": "1"}
    env |= {"LLAMA_ARG_ENDPOINT_SLOTS": "false", "LLAMA_ARG_ALIAS": "variable", "LLAMA_API_KEY": "sesame"}
    properties = serve("-a", "flag", env=env).ask("/props", headers={"x-api-key": "sesame"})
    assert (properties["default_generation_settings"]["n_ctx"], properties["total_slots"]) == (200, 2)
    assert properties["endpoint_metrics"] and not properties["endpoint_slots"]
    assert properties["model_alias"] == "flag"
    assert "LLAMA_ARG_SSL_KEY_FILE" in start_error(env={"LLAMA_ARG_SSL_KEY_FILE": "key.pem"})


def test_prompts_are_logged_only_if_asked(serve):
    for flags in ([], ["-v"]):
        server = serve(*flags)
        server.greedy("a secret", 1, temprature=1)
        server.refusal(CHAT, {"messages": HELLO, "grammar": "a secret"})
        server.open(CHAT, json.dumps({"messages": "a secret"})[:-1])
        server.stop()
        log = server.log.read_text()
        assert ("secret" in log) == bool(flags) and "temprature" in log
