#!/usr/bin/env python3
"""Measure start-up, memory, batches and sharing of the cores, and print them as ratios.

resources.py MODELS_DIR --suri build/suri --peer DIR/llama-completion
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

MAIN = "llama-1b-q4_k_m"
WINDOW_MODEL = Path(__file__).resolve().parent.parent / "tests/fixtures/models/gemma3"


def output(*command: object) -> bytes:
    words = [str(word) for word in command]
    return subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout


def bench(suri: str, model: Path, flags: str) -> Any:
    return json.loads(output(suri, "bench", "-m", model, "-o", "json", *flags.split()))


def start_up(suri: str, peer: list[str], model: Path) -> None:
    flags = ["-m", model, "-p", "w1 w2", "-n", 1, "-c", 4096, "-no-cnv"]
    best = [1e9, 1e9]
    for _ in range(3):
        for index, command in enumerate(([suri, "run"], [*peer, "--no-warmup"])):
            start = time.perf_counter()
            output(*command, *flags)
            best[index] = min(best[index], time.perf_counter() - start)
    print(f"launch to one token: {best[0]:.2f} s, the peer {best[1]:.2f} s, ratio {best[0] / best[1]:.2f}")


def memory(suri: str, model: Path) -> None:
    # The vocabulary spells this in bytes, one token each.
    flags = ["-m", str(model), "-p", "x" * 500, "-n", "8", "-c", "512", "-no-cnv"]
    cache = json.loads(output(suri, "plan", "-m", model, "-c", 512, "--json"))["devices"][0]["cache"]
    process = subprocess.Popen([suri, "run", *flags], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"suri failed on {model}")
    ratio = usage.ru_maxrss * 1024 / (model.stat().st_size + cache)
    print(f"peak memory of {model.stem} over its file and cache: {ratio:.3f}")


def batches(suri: str, model: Path) -> None:
    # In turns, and by the median, since the machine's bandwidth may change between runs.
    results = bench(suri, model, "-p 0 -n 6 -r 1 -np " + ",".join(["1,2,4,8,16"] * 5))
    for streams in (2, 4, 8, 16):
        rates = [result["avg_ts"] for result in results if result["n_parallel"] == streams]
        gain = sorted(rate / one["avg_ts"] for rate, one in zip(rates, results[::5], strict=True))[2]
        print(f"{streams} streams: {gain:.2f} times one's tokens a second; a step costs {streams / gain:.2f}")


def windows(suri: str) -> None:
    for result in bench(suri, WINDOW_MODEL, "-p 0 -n 1 -r 1 -d 127,255,511"):
        whole, window = result["cache_bytes"], result["window_cache_bytes"]
        print(
            f"at {result['n_depth'] + 1} tokens: {window} bytes in windows, {whole - window} in full layers"
        )


def sharing(suri: str, model: Path) -> None:
    def rates(flags: str) -> list[float]:
        return [result["avg_ts"] for result in bench(suri, model, "-p 256 -n 24 -r 2 " + flags)]

    alone = rates("")
    crowded = {"16 threads": rates("-t 16"), "64 threads": rates("-t 64")}
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as neighbour:
        try:
            crowded["a busy neighbour"] = rates("")
        finally:
            neighbour.kill()
    for name, (prefill, decode) in crowded.items():
        print(f"with {name}: prefill {prefill / alone[0]:.2f}, decode {decode / alone[1]:.2f} of the usual")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path)
    parser.add_argument("--suri", required=True)
    parser.add_argument("--peer", type=shlex.split, required=True, help="llama.cpp's llama-completion")
    args = parser.parse_args()
    model = args.models / f"{MAIN}.gguf"
    start_up(args.suri, args.peer, model)
    for name in (MAIN, "qwen3-0.6b-q8_0", "ling-moe-q4_k_m"):
        memory(args.suri, args.models / f"{name}.gguf")
    batches(args.suri, model)
    windows(args.suri)
    sharing(args.suri, model)


if __name__ == "__main__":
    main()
