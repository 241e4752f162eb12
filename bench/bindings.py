#!/usr/bin/env python3
"""Time each binding's stream against `suri run`. Run `make test-bindings` first, which builds them."""

import argparse
import re
import statistics
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Each runs in its package's folder, and prints tokens a second.
PROGRAMS = {
    "node": ["node", "bench/stream.mjs"],
    "python": [".venv/bin/python", "bench/stream.py"],
    "ruby": ["ruby", "-Ilib", "-Ibuild/lib", "bench/stream.rb"],
    "react-native": ["tests/host/run", "bench/stream.ts"],
}


def time_command(model: Path, threads: str, tokens: str) -> float:
    flags = ["-no-cnv", "-p", "Once upon a time", "--temp", "0", "--ignore-eos", "--show-timings"]
    command: list[str | Path] = [ROOT / "build/suri", "run", "-m", model, "-t", threads, "-n", tokens, *flags]
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
    )
    return float(re.findall(rb"([\d.]+) a second", done.stderr)[-1])


def time_binding(name: str, model: Path, threads: str, tokens: str) -> float:
    command = [*PROGRAMS[name], str(model), threads, tokens]
    return float(subprocess.check_output(command, cwd=ROOT / "bindings" / name))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--threads", default="2")
    parser.add_argument("--tokens", default="128")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--only", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    args = parser.parse_args()
    setting = (args.model.resolve(), args.threads, args.tokens)

    # The machine's speed drifts, so each run is set against those of the command just before and after it.
    own = [time_command(*setting)]
    ratios: dict[str, list[float]] = {name: [] for name in args.only}
    for _ in range(args.rounds):
        for name, found in ratios.items():
            speed = time_binding(name, *setting)
            own.append(time_command(*setting))
            found.append(speed / statistics.mean(own[-2:]))
    print(f"suri run: {statistics.median(own):.1f} tokens a second")
    for name, found in ratios.items():
        error = 1.25 * statistics.stdev(found) / len(found) ** 0.5  # the standard error of a median
        print(f"{name}: {statistics.median(found):.3f} of that, give or take {error:.3f}")
