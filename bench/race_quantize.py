#!/usr/bin/env python3
"""Quantize a model with suri and with llama-quantize, and print each file's size, time and KL divergence.

  race_quantize.py MODEL.gguf TEXT --suri build/suri --llama-cpp DIR [--types Q4_K_M ...]

Importance is measured on the chunks that follow those which are scored. Each quantizer runs without it, and
with llama-imatrix's file; suri also with its own. Exits 1 if a file of suri's is larger, further off or
slower to make.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

NEEDS_IMPORTANCE = ("IQ1", "IQ2", "IQ3_XXS", "Q2_K_S")  # or llama-quantize refuses


@dataclass(frozen=True)
class Result:
    size: int
    seconds: float
    divergence: float

    def __str__(self) -> str:
        return f"{self.size / 1e6:8.3f} MB {self.seconds:6.1f} s  KL {self.divergence:.4f}"


def run(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed: {done.stderr[-500:]}")
    return done.stdout


def measure(args: argparse.Namespace, file: Path, *command: object) -> Result:
    start = time.monotonic()
    run(*command)
    seconds = time.monotonic() - start
    scoring = ["-f", args.text, "--chunks", args.chunks, "--reference", args.model, "--json"]
    scores = json.loads(run(args.suri, "perplexity", "-m", file, *scoring))
    return Result(file.stat().st_size, seconds, scores["kl_divergence"])


def race(args: argparse.Namespace, folder: Path) -> int:
    reading = ["-m", args.model, "-f", args.text, "--from-chunk", args.chunks, "--chunks", args.chunks]
    theirs, ours, file = folder / "theirs.gguf", folder / "ours.gguf", folder / "model.gguf"
    run(args.llama_cpp / "llama-imatrix", *reading, "-o", theirs, "--no-ppl", "-t", args.threads)
    run(args.suri, "imatrix", *reading, "-o", ours)
    missed = 0
    for kind in args.types:
        for importance in (None, theirs, ours):
            if importance is None and kind.startswith(NEEDS_IMPORTANCE):
                continue
            words = [*(["--imatrix", importance] if importance else []), args.model, file, kind]
            if importance != ours:
                peer = measure(args, file, args.llama_cpp / "llama-quantize", *words, args.threads)
            own = measure(args, file, args.suri, "quantize", *words, "-t", args.threads)
            missed += own.size > peer.size or own.seconds > peer.seconds or own.divergence > peer.divergence
            label = importance.stem if importance else "none"
            print(
                f"{kind:8}{label:7} llama.cpp {peer}  suri {own}  {own.divergence / peer.divergence:.2f}",
                flush=True,
            )
    return missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("text", type=Path)
    parser.add_argument("--suri", type=Path, required=True)
    parser.add_argument("--llama-cpp", type=Path, required=True, help="the folder of its programs")
    parser.add_argument("--types", nargs="+", default=["Q4_K_M", "IQ4_XS", "Q3_K_M", "IQ2_XS"])
    parser.add_argument("--chunks", type=int, default=16, help="of 512 tokens, to score and to measure on")
    parser.add_argument("--threads", type=int, default=2)
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(race(parser.parse_args(), Path(folder)) > 0)


if __name__ == "__main__":
    main()
