import http.client
import json
import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from jobs import FIXTURES, IDS, command, finish, launcher, output, ranks_of, served
from running import SURI, ids

LLAMA = FIXTURES / "models/llama"
ENDLESS = ("--context-shift", "-c", 256)


@pytest.mark.parametrize(
    ("model", "ranks", "transport"),
    [
        ("models/llama", 2, "vader"),
        ("models/gemma3", 3, "tcp"),
        ("models/qwen35", 3, "vader"),
        ("models/ling", 2, "tcp"),
        ("models/bert", 2, "vader"),
        ("families/gemma3n", 3, "vader"),
    ],
)
def test_the_bits_are_those_of_one_process(tmp_path, model, ranks, transport):
    flags = ("logits", "-m", FIXTURES / model, "--ids-file", IDS, "-ub", 50, "-o")
    output(1, *flags, tmp_path / "one")
    output(ranks, *flags, tmp_path / "several", transport=transport)
    assert (tmp_path / "one").read_bytes() == (tmp_path / "several").read_bytes()


@pytest.mark.parametrize(
    "flags",
    [
        (
            "models/llama",
            "--lora",
            FIXTURES / "adapters/llama",
            "--control-vector",
            FIXTURES / "adapters/control.gguf",
        ),
        ("models/t5",),
        ("drafting/qwen35",),
        ("models/llama", "-md", FIXTURES / "models/qwen2", "-c", 64, "--context-shift"),
        ("vision/qwen3vl", "--image", FIXTURES / "vision/wide.png"),
    ],
    ids=["adapters", "encoder", "next n", "draft model and shift", "picture"],
)
def test_replies_are_those_of_one_process(flags):
    words = (
        "run",
        "-m",
        FIXTURES / flags[0],
        *flags[1:],
        "-p",
        "One, two",
        "-n",
        80,
        "-s",
        1,
        "-ub",
        16,
        "--ignore-eos",
    )
    assert output(2, *words) == output(1, *words)


@pytest.mark.parametrize("model", ["granitehybrid", "gemma3"])
def test_state_files_move_between_one_process_and_ranks(tmp_path, model):
    words = (
        "run",
        "-m",
        FIXTURES / "models" / model,
        "-p",
        "A long start. " * 8,
        "-n",
        1,
        "-s",
        1,
        "--prompt-cache",
    )
    output(1, *words, tmp_path / "one")
    output(3, *words, tmp_path / "three")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "three").read_bytes()
    resumed = (*words, tmp_path / "one", "--prompt-cache-ro", "-n", 20)
    assert output(2, *resumed) == output(1, *resumed)


def test_a_server_batches_forks_and_reuses_as_one_process_does():
    def replies(ranks):
        with (
            served(ranks, "models/granitehybrid", "-np", 40, "-c", 8192, "-ub", 64) as server,
            ThreadPoolExecutor(40) as pool,
        ):
            first = list(pool.map(lambda seed: server.greedy(ids(100) + ids(9, seed), 30), range(40)))
            again = server.greedy(ids(100) + ids(9, 39) + first[-1]["tokens"] + ids(5))
            assert again["timings"]["cache_n"] >= 100
            properties = server.ask("/props")
            assert (bool(properties["ranks"]), properties["gpus"]) == (ranks > 1, [])
            return [reply["completion_probabilities"] for reply in (*first, again)]

    assert replies(3) == replies(1)


def plan(*flags):
    return json.loads(output(1, "plan", "--json", *flags))


def test_the_plan_gives_each_rank_its_own_weights_and_state():
    model = ("-m", FIXTURES / "models/qwen35")
    whole, split = plan(*model), plan(*model, "--ranks", 2, "-ts", "1,2")
    assert [(rank["name"], rank["layers"]) for rank in split["devices"]] == [("rank 0", 2), ("rank 1", 2)]
    assert sum(rank["weights"] for rank in split["devices"]) == whole["devices"][0]["weights"]
    assert (
        split["sent_per_token"] >= 2 * 4 * json.loads((model[1] / "config.json").read_text())["hidden_size"]
    )


def test_layers_that_share_a_cache_stay_on_one_rank():
    config = json.loads((FIXTURES / "families/gemma3n/config.json").read_text())
    layers = config["num_hidden_layers"]
    split = plan("-m", FIXTURES / "families/gemma3n", "--ranks", layers, "-ts", ",".join("1" * layers))
    assert max(rank["layers"] for rank in split["devices"]) > config["num_kv_shared_layers"]


def test_an_error_on_rank_0_ends_the_job():
    done = finish(command(2, "run", "-m", LLAMA, "-ts", "1,1,1", "-p", "Hi"))
    assert done.returncode == 1
    assert done.stderr.decode().count("3 shares for 2 ranks") == 1


def test_a_rank_with_another_model_is_refused(tmp_path):
    """The link leads to each process's own working folder."""
    for name in ("own", "other"):
        shutil.copytree(LLAMA, tmp_path / name / "model")
    weights = min((tmp_path / "other/model").glob("*.safetensors"))
    weights.write_bytes(weights.read_bytes()[:-2] + b"\1\1")
    words = [SURI, "run", "-m", "/proc/self/cwd/model", "-p", "Hi"]
    done = finish(
        [
            *launcher(),
            "-n",
            1,
            "-wdir",
            tmp_path / "own",
            *words,
            ":",
            "-n",
            1,
            "-wdir",
            tmp_path / "other",
            *words,
        ]
    )
    assert done.returncode == 1
    assert "rank 1: /proc/self/cwd/model: it is not the model that rank 0 has" in done.stderr.decode()


def test_a_rank_that_dies_ends_the_job_and_the_requests():
    with served(2, "models/llama", *ENDLESS) as server:
        response = server.open(
            "/completion", {"prompt": ids(9), "n_predict": -1, "ignore_eos": True, "stream": True}
        )
        response.readline()
        os.kill(ranks_of(server)[1], signal.SIGKILL)
        with suppress(http.client.IncompleteRead, ConnectionError):
            assert b'"stop":true' not in response.read()
        assert server.process.wait(20) != 0
        assert "rank 1" in server.log.read_text()


def test_a_step_that_fails_on_rank_0_ends_the_job(tmp_path):
    """The other ranks have been told of the step, and would take the next one's values for its own."""
    model = shutil.copytree(LLAMA, tmp_path / "model")
    with served(2, model, "-ts", "1,1", "--weight-ram", 0) as server:
        server.greedy(ids(9))
        for weights in model.glob("*.safetensors"):
            os.truncate(weights, 0)
        assert "was cut" in server.refusal("/completion", {"prompt": ids(9, 1)}, 500)
        assert server.process.wait(20) != 0


def test_a_signal_to_every_rank_lets_the_requests_end():
    """That is how Slurm ends a job."""
    with served(2, "models/llama", *ENDLESS) as server:
        response = server.open(
            "/completion", {"prompt": ids(9), "n_predict": 1000, "ignore_eos": True, "stream": True}
        )
        response.readline()
        for pid in ranks_of(server):
            os.kill(pid, signal.SIGTERM)
        assert b'"stop":true' in response.read()
        assert server.process.wait(20) == 0


def test_idle_ranks_sleep():
    def ticks(pid):
        return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rsplit(")")[1].split()[11:13]))

    with served(2, "models/llama") as server:
        server.greedy(ids(9))
        pids = ranks_of(server)
        before = sum(map(ticks, pids))
        time.sleep(1)
        assert sum(map(ticks, pids)) - before < os.sysconf("SC_CLK_TCK") / 4
        assert server.greedy(ids(9))["tokens"]


def test_the_binary_does_not_link_mpi():
    assert "libmpi" not in subprocess.check_output(["ldd", SURI], text=True)
