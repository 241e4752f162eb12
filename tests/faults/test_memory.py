"""Memory runs out at one allocation after another. SURI_TEST_POINTS sets how many of them a sweep tries."""

import base64
import http.client
import json
import mmap
import os
import subprocess
from pathlib import Path

import pytest
from running import CAT, CHAT, HELLO, MODELS, ROOT, SURI, ids, running, say

POINTS = int(os.environ.get("SURI_TEST_POINTS", 40))

REPLY = {"max_tokens": 8, "seed": 1, "n_probs": 2}
TEXT = {"prompt": "Again and again and again and", "ignore_eos": True, **REPLY}
TALK = {"messages": HELLO, "chat_template": "chatml", **REPLY}
TOOLS = [{"type": "function", "function": {"name": "feed", "parameters": CAT}}]


@pytest.fixture(scope="session")
def starved_caller(compile_c):
    build = Path(SURI).parent
    library = [f"-I{ROOT}/include", f"-L{build}", f"-Wl,-rpath,{build}", "-lsuri"]
    return compile_c("starved_caller", Path(__file__).with_name("failing_memory.c"), *library)


def picture(name):
    encoded = base64.b64encode((ROOT / "tests/fixtures" / name).read_bytes()).decode()
    return {"prompt": "<__media__>", "images": [f"data:image/*;base64,{encoded}"], **REPLY}


WORKS = {
    "load a file": ("load", "qwen35.gguf", TEXT),
    "load a folder": ("load", "llama/", TEXT),
    "cache folder": ("restart", "granitehybrid", TEXT | {"prompt": ids(260)}),
    "chat": ("generate", "qwen35", TALK | {"n": 2, "stop": ["never said"]}),
    "tools": ("generate", "qwen2", TALK | {"tools": TOOLS, "tool_choice": "required"}),
    "schema": ("generate", "gemma3", TALK | {"json_schema": CAT}),
    "grammar": ("generate", "granitehybrid", TEXT | {"grammar": say("One way to go on")}),
    "guidance": ("generate", "t5", TEXT | {"negative_prompt": "No", "guidance_scale": 2}),
    "shift": ("generate", "gemma3", TEXT | {"prompt": ids(380), "context_shift": True}),
    "draft model": ("generate", "qwen35", TEXT, "qwen35"),
    "drafting layer": ("generate", "../drafting/qwen35", TEXT),
    "png": ("generate", "../vision/llava", picture("vision/wide.png")),
    "jpeg": ("generate", "../vision/llava", picture("images/rgb.jpg")),
    "embed": ("embed", "bert", {"input": ["a cat", "a dog"]}),
    "rerank": ("rerank", "bert-reranker", {"query": "cat", "documents": ["a cat", "a dog"]}),
    "state file": ("state", "granitehybrid", TEXT),
    "sequence": ("sequence", "gemma3", {}),
}


@pytest.mark.parametrize("name", WORKS)
def test_the_c_api(starved_caller, tmp_path, name):
    work, model, request, *drafts = WORKS[name]
    path = MODELS / model
    if path.suffix == ".gguf":  # the fixture of that name has no tokenizer
        path = tmp_path / model
        subprocess.run([SURI, "convert", MODELS / path.stem, path], check=True, capture_output=True)
    slash = "/" * model.endswith("/")
    arguments = [str(POINTS), work, f"{path}{slash}", json.dumps(request), f"{tmp_path}/"]
    command = [starved_caller, *arguments, *(MODELS / draft for draft in drafts)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300 + POINTS)
    assert (done.returncode, done.stderr) == (0, "")
    assert not list(tmp_path.glob(".*"))


class Shortage:
    """The struct of failing_memory.h, in a file that a preloading process maps too."""

    ASKED, REFUSED, FIRST, END = range(4)

    def __init__(self, library, path):
        path.write_bytes(bytes(32))
        with path.open("r+b") as file:
            self.numbers = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
        self.env = {"LD_PRELOAD": str(library), "FAULTS_SHORTAGE": str(path)}

    def set(self, first=0, count=0):
        self.numbers[self.END] = self.numbers[self.ASKED] = self.numbers[self.REFUSED] = 0
        self.numbers[self.FIRST], self.numbers[self.END] = first, first + count

    def sweep(self, allocations):
        """One refusal at a time, and then runs of them, which also strike the code that handles the first."""
        stride = allocations // POINTS + 1
        for count in (1, 20):
            for first in range(0 if count == 1 else stride // 2, allocations, stride):
                self.set(first, count)
                yield first, count


@pytest.fixture(scope="session")
def failing_memory(compile_c):
    return compile_c("failing_memory", "-shared", "-fPIC")


@pytest.fixture
def shortage(failing_memory, tmp_path):
    return Shortage(failing_memory, tmp_path / "shortage")


def essence(answer):
    """Without what depends on the clock or the cache, and on how a stream is cut into events."""
    if isinstance(answer, dict):
        return answer.get("choices") or answer.get("data") or answer.get("n_saved") or answer["n_restored"]
    choices = [choice for event in answer for choice in event["choices"]]
    return "".join(choice["delta"].get("content") or "" for choice in choices), choices[-1]["finish_reason"]


def attempt(server, path, body):
    """The essence of the answer, or None if it is a clear refusal or the connection is dropped."""
    try:
        response = server.open(path, body)
        text = response.read().decode()
    except (ConnectionError, http.client.IncompleteRead):
        return None
    assert "data: data:" not in text
    if '{"error":' in text:
        assert "memory" in text and response.status in ((200, 503) if body.get("stream") else (500, 503)), (
            text
        )
        return None
    if not body.get("stream"):
        return essence(json.loads(text))
    return essence([json.loads(line[6:]) for line in text.splitlines() if line.startswith("data: {")])


CHATTING = {"messages": HELLO, "max_tokens": 8, "seed": 1}
ROUTES = {
    "chat": (CHAT, CHATTING | {"logprobs": True}),
    "stream": (CHAT, CHATTING | {"stream": True, "json_schema": CAT}),
    "stream with logprobs": (CHAT, CHATTING | {"stream": True, "logprobs": True}),
    "embeddings": ("/v1/embeddings", {"input": ["a cat", "a dog"]}),
    "save": ("/slots/0?action=save", {"filename": "slot"}),
    "restore": ("/slots/0?action=restore", {"filename": "slot"}),
}


@pytest.mark.parametrize("name", ROUTES)
def test_the_server(has_server, shortage, tmp_path, name):
    # With so short a queue, places that are never given back would soon fill it.
    flags = ["--chat-template", "chatml", "--slot-save-path", tmp_path, "--max-queue", 2, "-np", 2]
    with running(*flags, "-dev", "none", "-c", 512, model="qwen35", env=shortage.env) as server:
        server.greedy(ids(70), id_slot=0)
        assert attempt(server, *ROUTES["save"])
        assert attempt(server, *ROUTES[name])
        shortage.set()
        usual = attempt(server, *ROUTES[name])
        failures = 0
        for point in shortage.sweep(shortage.numbers[shortage.ASKED]):
            answer = attempt(server, *ROUTES[name])
            shortage.set()
            assert answer in (usual, None), point
            failures += answer is None
            assert attempt(server, *ROUTES[name]) == usual, point
        assert failures > 0
        assert attempt(server, *ROUTES["restore"])
        server.stop()
