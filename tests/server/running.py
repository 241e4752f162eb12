"""A server on a free loopback port, and what the tests ask of it."""

import http.client
import json
import os
import random
import re
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MODELS = ROOT / "tests/fixtures/models"
SURI = os.environ.get("SURI", str(ROOT / "build/suri"))

CHAT = "/v1/chat/completions"
HELLO = [{"role": "user", "content": "Hello"}]
CAT = {"type": "object", "properties": {"grams": {"const": 50}}, "required": ["grams"]}


def say(text):
    """A grammar that scripts what a random model says."""
    return f"root ::= {json.dumps(text, ensure_ascii=False)}"


def ids(count, seed=0):
    return random.Random(seed).choices(range(3, 259), k=count)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.01)
    return result


class Server:
    def __init__(self, process, log):
        self.process = process
        self.log = log
        found = wait_until(lambda: re.search(r"listening on (\S+)\n", log.read_text()) or process.poll())
        assert process.poll() is None, log.read_text()
        self.url = found[1]

    def connect(self):
        if self.url.startswith("unix:"):
            connection = socket.socket(socket.AF_UNIX)
            connection.connect(self.url.removeprefix("unix:"))
            return connection
        return socket.create_connection(("127.0.0.1", int(re.findall(r":(\d+)", self.url)[0])), timeout=60)

    def send(self, path, body=None, headers=None, method=None):
        connection = http.client.HTTPConnection("localhost")
        connection.sock = self.connect()
        data = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method or ("GET" if body is None else "POST"), path, data, headers or {})
        return connection

    def open(self, *arguments, **options):
        return self.send(*arguments, **options).getresponse()

    def ask(self, path, body=None, status=200, **options):
        response = self.open(path, body, **options)
        text = response.read().decode()
        assert response.status == status, text
        return json.loads(text)

    def post(self, path, **body):
        return self.ask(path, body)

    def refusal(self, path, body=None, status=400, **options):
        return self.ask(path, body, status, **options)["error"]["message"]

    def events(self, path, **body):
        response = self.open(path, {**body, "stream": True})
        assert response.status == 200, response.read()
        assert response.headers["Content-Type"].startswith("text/event-stream")
        found = re.findall(r"(?:event: (.*)\n)?data: (\{.*)\n\n", response.read().decode())
        assert all(name in ("", json.loads(data).get("type")) for name, data in found)
        return [json.loads(data) for _, data in found]

    def greedy(self, prompt, count=4, **more):
        usual = {"temperature": 0, "ignore_eos": True, "return_tokens": True, "n_probs": 1}
        return self.post("/completion", prompt=prompt, n_predict=count, **{**usual, **more})

    def metrics(self):
        lines = self.open("/metrics").read().decode().splitlines()
        return {line.split()[0]: float(line.split()[1]) for line in lines if not line.startswith("#")}

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0


def command(*flags, model="llama"):
    longer = (
        []
        if model.startswith(("bert", "t5", "../"))
        else ["--override-kv", f"{model}.context_length=int:8192"]
    )
    return [SURI, "serve", *map(str, ["-m", MODELS / model, *longer, "--port", 0, "-t", 1, *flags])]


@contextmanager
def running(*flags, model="llama", env=None):
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(
            command(*flags, model=model), stderr=log, env={**os.environ, **(env or {})}
        )
        try:
            yield Server(process, Path(log.name))
            assert process.poll() in (None, 0)
        finally:
            process.kill()
            process.wait()


def start_error(*flags, env=None):
    done = subprocess.run(command(*flags), capture_output=True, env={**os.environ, **(env or {})}, timeout=60)
    assert done.returncode == 1
    return done.stderr.decode()
