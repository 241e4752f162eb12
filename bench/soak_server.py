#!/usr/bin/env python3
"""Load a server with streams, cancels and bad requests beside idle connections, and watch its memory.

Each reply must be what the same request gave alone, and each bad request must get a 400.
"""

import argparse
import random
import resource
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from served import Server, served

MODEL = Path(__file__).resolve().parent.parent / "tests/fixtures/models/granitehybrid"
CHAT = "/v1/chat/completions"
PATHS = [CHAT, "/v1/messages", "/v1/responses"]
BAD: list[bytes | dict[str, Any]] = [
    b'{"messages": [',
    b"[" * 5000,
    {"messages": "Hello", "input": 1},
    {"messages": [{"role": "user", "content": "a"}], "input": "a", "grammar": "root ::= ("},
    {"messages": [{"role": "user", "content": "long " * 3000}], "input": "long " * 3000},
]


def make_request(seed: int) -> dict[str, Any]:
    rng = random.Random(seed)
    question = " ".join(rng.choices(["oak", "elm", "ash", "é", "海"], k=rng.randint(1, 40)))
    messages = [{"role": "user", "content": f"Rule {seed % 5} holds. " * 8 + question}]
    constraint = {"regex": "[a-z ]{9,60}"} if seed % 3 == 0 else {}
    return {
        "messages": messages,
        "input": messages,
        "seed": seed,
        "max_tokens": rng.randint(1, 48),
        **constraint,
    }


def text_of(event: Any) -> str:
    if "choices" in event:
        return str(event["choices"][0]["delta"].get("content", ""))
    if event["type"] == "response.output_text.delta":
        return str(event["delta"])
    return str(event.get("delta", {}).get("text", ""))


def whole_text(server: Server, request: dict[str, Any]) -> str:
    return str(server.ask(CHAT, request)["choices"][0]["message"]["content"])


def act(server: Server, rng: random.Random, kind: str, expected: list[str]) -> bool:
    seed, path = rng.randrange(len(expected)), rng.choice(PATHS)
    request = make_request(seed)
    if kind == "whole":
        return whole_text(server, request) == expected[seed]
    if kind == "bad":
        return bool(server.ask(path, rng.choice(BAD), 400)["error"]["message"])
    if kind == "left at once":
        server.send(path, request).close()
        return True
    with closing(server.stream(path, request)) as stream:
        text = "".join(map(text_of, stream if kind == "stream" else islice(stream, rng.randint(1, 6))))
    return text == expected[seed] if kind == "stream" else expected[seed].startswith(text)


def client(server: Server, seed: int, expected: list[str], deadline: float) -> Counter[str]:
    rng = random.Random(seed)
    counts: Counter[str] = Counter()
    while time.monotonic() < deadline:
        kind = rng.choice(["stream", "stream", "whole", "left midway", "left at once", "bad"])
        try:
            counts[kind if act(server, rng, kind, expected) else f"FAILED: a wrong reply ({kind})"] += 1
        except (OSError, KeyError) as error:
            counts[f"FAILED: {error!r}"] += 1
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suri", required=True)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--idle", type=int, default=1000)
    args = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    flags = ["-m", args.model, "-c", 4096, "-t", 1, "--timeout", 2 * args.seconds + 60]
    with served(args.suri, "serve", *flags) as server, ThreadPoolExecutor(args.clients) as pool:
        expected = [whole_text(server, make_request(seed)) for seed in range(200)]
        idle = [server.connect() for _ in range(args.idle)]
        for connection in idle:
            connection.connect()
        deadline = time.monotonic() + args.seconds
        clients = [pool.submit(client, server, seed, expected, deadline) for seed in range(args.clients)]
        for tenth in range(1, 11):
            time.sleep(args.seconds / 10)
            print(f"after {tenth * args.seconds // 10} s: {server.memory('VmRSS'):.1f} MiB", flush=True)
        counts = sum((future.result() for future in clients), Counter[str]())
        for connection in idle:
            connection.request("GET", "/health")
            counts["idle, and still open" if connection.getresponse().status == 200 else "FAILED: idle"] += 1
    for kind, count in sorted(counts.items()):
        print(f"{kind}: {count}")
    sys.exit(any(kind.startswith("FAILED") for kind in counts))


if __name__ == "__main__":
    main()
