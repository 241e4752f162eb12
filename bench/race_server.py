#!/usr/bin/env python3
"""Race suri and llama-server by the client's clock, on llama-1b-q4_k_m.gguf.

  race_server.py MODEL.gguf --suri build/suri --peer DIR/llama-server

start:  launch to first token.
single: one client, 512 tokens in and 64 out.
agents: eight clients at once that share 1,024 tokens, add 64 of their own and ask for 64.
stall:  the longest pause of a stream while a prompt of 2,048 tokens is read beside it.
"""

import argparse
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from served import Server, served

# Sampled, because a random model's greedy text loops, which would flatter speculation.
SAMPLING = {"temperature": 2, "ignore_eos": True, "logit_bias": [[byte, False] for byte in range(259)]}


def ids(count: int, seed: int) -> list[int]:
    return random.Random(seed).choices(range(1000, 100000), k=count)


def complete(server: Server, prompts: list[list[int]], count: int) -> float:
    bodies = [{"prompt": prompt, "n_predict": count, "seed": prompt[-1], **SAMPLING} for prompt in prompts]
    start = time.perf_counter()
    with ThreadPoolExecutor(len(prompts)) as pool:
        replies = list(pool.map(lambda body: server.ask("/completion", body), bodies))
    assert all(reply["tokens_predicted"] == count for reply in replies)
    return time.perf_counter() - start


def longest_stall(server: Server) -> float:
    stream = server.stream("/completion", {"prompt": ids(8, 31), "n_predict": 8000, **SAMPLING})
    next(stream)
    longest, last = 0.0, time.perf_counter()
    with closing(stream), ThreadPoolExecutor(1) as pool:
        reader = pool.submit(complete, server, [ids(2048, 30)], 1)
        while not reader.done():
            next(stream)
            now = time.perf_counter()
            longest, last = max(longest, now - last), now
        reader.result()
    return longest


def measure(*command: object) -> dict[str, float]:
    start = time.perf_counter()
    with served(*command, "-c", 16384, "-np", 8, "--kv-unified", "-t", 2, "-dev", "none") as server:
        complete(server, [ids(4, 0)], 1)
        return {
            "start": time.perf_counter() - start,
            "single": complete(server, [ids(512, 1)], 64),
            "agents": complete(server, [ids(1024, 2) + ids(64, 10 + n) for n in range(8)], 64),
            "stall": longest_stall(server),
            "peak MiB": server.memory("VmHWM"),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--suri", required=True)
    parser.add_argument("--peer", required=True)
    args = parser.parse_args()
    args.model.read_bytes()  # both start from a warm page cache
    peer = measure(args.peer, "-m", args.model)
    for name, ours in measure(args.suri, "serve", "-m", args.model).items():
        print(f"{name:8} peer {peer[name]:8.2f}  suri {ours:8.2f}  ratio {peer[name] / ours:.2f}")
