#!/usr/bin/env python3
"""Compare two ranks of one thread each with one process of one thread, on ling-moe-q4_k_m.gguf.

ranks.py MODEL.gguf --suri build/suri
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

LAUNCHER = ["mpirun", "--allow-run-as-root", "--bind-to", "none", "-n", "2"]

# Runs its arguments, and prints their peak memory.
WATCHER = """import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], close_fds=False).pid, 0)
print("peak", usage.ru_maxrss, file=sys.stderr)
sys.exit(status != 0)"""


def measure(launcher: list[str], bench: list[str]) -> tuple[list[float], list[float]]:
    """Tokens a second in each test, and each process's peak in MiB."""
    done = subprocess.run(
        [*launcher, sys.executable, "-c", WATCHER, *bench],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=True,
    )
    return [test["avg_ts"] for test in json.loads(done.stdout)], [
        int(peak) / 1024 for peak in re.findall(r"peak (\d+)", done.stderr)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", type=Path)
    parser.add_argument("--suri", default="build/suri")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    bench = [
        options.suri,
        "bench",
        "-m",
        str(options.model),
        "-p",
        "4096",
        "-n",
        "32",
        "-t",
        "1",
        "-r",
        "1",
        "-o",
        "json",
    ]
    for _ in range(options.rounds):
        (alone, (whole,)), (split, peaks) = measure([], bench), measure(LAUNCHER, bench)
        for name, one, two in zip(("pp4096", "tg32"), alone, split, strict=True):
            print(f"{name}: {one:.1f} and {two:.1f} tokens a second, ratio {two / one:.2f}")
        print(
            f"peak memory of the ranks over {whole:.0f} MiB:",
            *(f"{peak / whole:.2f}" for peak in peaks),
            flush=True,
        )


if __name__ == "__main__":
    main()
