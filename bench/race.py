#!/usr/bin/env python3
"""Race suri against its peers on the benchmark models, in turns, and print tokens/s and ratios.

  race.py MODELS_DIR --suri 'build/suri bench' --peer llama.cpp=DIR/llama-bench [--peer ik=...]

A peer whose name starts with "ik" is run with ik_llama.cpp's flags. The first round tries each of a peer's
option sets, and later ones its best; suri runs with its defaults. Each figure is the best of the rounds.
--suri may be repeated, as with 'env SURI_ISA=avx2 build/suri bench'. Exits 1 if a row misses its target.
"""

import argparse
import json
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    model: str
    prompt: int
    generate: int
    depth: int
    target: float  # suri over the fastest peer

    @property
    def name(self) -> str:
        work = f"pp{self.prompt}" if self.prompt else f"tg{self.generate}"
        return f"{self.model} {work}" + (f"@{self.depth}" if self.depth else "")


ROWS = [
    Row("llama-1b-q4_k_m", 512, 0, 0, 1.5),
    Row("llama-1b-q4_k_m", 0, 64, 0, 1.15),
    Row("llama-1b-q4_k_m", 4096, 0, 0, 1.5),
    Row("llama-1b-q4_k_m", 0, 32, 4096, 1.4),
    Row("llama-1b-q4_0", 512, 0, 0, 1.5),
    Row("llama-1b-q4_0", 0, 64, 0, 1.1),
    Row("llama-1b-iq4_xs", 512, 0, 0, 1.05),
    Row("llama-1b-iq4_xs", 0, 64, 0, 1.05),
    Row("qwen3-0.6b-q8_0", 512, 0, 0, 1.15),
    Row("qwen3-0.6b-q8_0", 0, 64, 0, 1.1),
    Row("ling-moe-q4_k_m", 512, 0, 0, 1.3),
    Row("ling-moe-q4_k_m", 0, 64, 0, 1.1),
    Row("qwen35-0.8b-q4_k_m", 512, 0, 0, 1.0),
    Row("qwen35-0.8b-q4_k_m", 0, 64, 0, 1.0),
    Row("bert-base-q8_0", 512, 0, 0, 1.0),
]


TYPES = "q4_1 q5_0 q5_1 mxfp4 q2_k q3_k iq3_s iq3_xxs iq2_s iq2_xs iq2_xxs iq1_m iq1_s tq2_0 tq1_0 q1_0"
TYPE_ROWS = [
    row
    for kind in TYPES.split()
    for row in (Row(f"llama-1b-{kind}", 256, 0, 0, 1.5), Row(f"llama-1b-{kind}", 0, 16, 0, 1.0))
]


def option_sets(name: str) -> list[list[str]]:
    if name.startswith("suri"):
        return [[]]
    if name.startswith("ik"):
        return [["-rtr", "1"], ["-rtr", "0"]]
    return [["-dev", "none", "-nopo", "1", "-fa", flash] for flash in "10"]


def tokens_per_second(name: str, command: list[str], row: Row, models: Path, threads: int) -> float:
    work: list[object] = ["-p", row.prompt, "-n", row.generate]
    if row.depth and name.startswith("ik"):
        work = ["-p", 0, "-n", 0, "-gp", f"{row.depth},{row.generate}"]
    elif row.depth:
        work += ["-d", row.depth]
    if row.model.startswith("bert") and not name.startswith("suri"):
        work += ["-embd", 1]
    if row.prompt > 512 and not name.startswith("ik"):  # llama.cpp's warm-up would read the whole prompt
        work += ["--no-warmup"]
    repeats = 1 if row.prompt or row.depth else 2
    flags = ["-m", models / f"{row.model}.gguf", *work, "-t", threads, "-r", repeats, "-o", "json"]
    done = subprocess.run(command + [str(flag) for flag in flags], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{name} failed on {row.name}: {done.stderr[-300:]}")
    tail = done.stdout[done.stdout.index('"avg_ts"') :]
    return float(json.JSONDecoder().raw_decode(tail.split(":", 1)[1].lstrip())[0])


def race(engines: dict[str, list[str]], row: Row, args: argparse.Namespace) -> dict[str, float]:
    best = dict.fromkeys(engines, 0.0)
    choices = {name: option_sets(name) for name in engines}
    for _ in range(args.rounds):
        for name, command in engines.items():
            for options in choices[name]:
                speed = tokens_per_second(name, command + options, row, args.models, args.threads)
                if speed > best[name]:
                    best[name], choices[name] = speed, [options]
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path)
    parser.add_argument("--suri", action="append", default=[], help="the bench command of suri")
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=LLAMA_BENCH")
    parser.add_argument("--only", nargs="+", default=[""], help="rows whose name contains one of these")
    parser.add_argument("--types", action="store_true", help="race the further tensor types instead")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    peers = {name: [path] for name, path in (peer.split("=", 1) for peer in args.peer)}
    ours = {f"suri{index or ''}": shlex.split(command) for index, command in enumerate(args.suri)}

    rows = [row for row in (TYPE_ROWS if args.types else ROWS) if any(part in row.name for part in args.only)]
    missed = 0
    for row in rows:
        best = race(peers | ours, row, args)
        line = f"{row.name:30}" + "".join(f"  {name} {speed:7.1f}" for name, speed in best.items())
        if args.suri and args.peer:
            ratios = [best[name] / max(best[peer] for peer in peers) for name in ours]
            missed += min(ratios) < row.target
            line += f"  ratio {' '.join(f'{ratio:.2f}' for ratio in ratios)} (target {row.target})"
        print(line, flush=True)
    if args.suri and args.peer:
        print(f"{len(rows) - missed} of {len(rows)} rows on target")
    sys.exit(missed > 0 or not rows)


if __name__ == "__main__":
    main()
