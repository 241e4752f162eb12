import json


def test_json_has_a_result_for_each_test(suri, fixtures):
    flags = ["-p", "8,16", "-n", 4, "-d", "0,70", "-t", "1,2", "-r", 3, "-o", "json"]
    results = json.loads(suri.output("bench", "-m", fixtures / "models/mixtral", *flags))
    tests = [(8, 0), (16, 0), (0, 4)]
    assert [(r["n_threads"], r["n_depth"], r["n_prompt"], r["n_gen"]) for r in results] == [
        (threads, depth, *test) for threads in (1, 2) for depth in (0, 70) for test in tests
    ]
    assert all(len(r["samples_ts"]) == 3 and r["avg_ts"] > 0 for r in results)


def test_streams_limits_and_profile(suri, fixtures):
    flags = ["-p", 0, "-n", 2, "-d", "200,400", "-np", 3, "-o", "json", "--profile"]
    short, long = json.loads(suri.output("bench", "-m", fixtures / "models/gemma3", *flags))
    assert short["n_parallel"] == 3
    assert short["window_cache_bytes"] == long["window_cache_bytes"] > 0
    assert short["cache_bytes"] < long["cache_bytes"]
    assert short["share_of_limit"] > 0
    assert 0 < short["profile_ns"]["attention"] < short["avg_ns"]


def test_table(suri, fixtures):
    lines = suri.output("bench", "-m", fixtures / "models/llama", "-p", 0, "-n", 2, "-d", 5).splitlines()
    assert len(lines) == 3
    assert "tg2 @ d5" in lines[2]


def test_refuses_what_cannot_be_timed(suri, fixtures):
    model = fixtures / "models/llama"
    assert "600 tokens" in suri.error("bench", "-m", model, "-p", 600)
    assert "nothing to time" in suri.error("bench", "-m", model, "-p", 0, "-n", 0)
    assert "-r" in suri.error("bench", "-m", model, "-r", 0)
