#!/usr/bin/env python3
"""Run clang-tidy on all C++ code. Each target is read as one unit, so that headers are parsed once."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass
class Unit:
    name: str
    build: Path
    flags: list[str]
    sources: list[str] = field(default_factory=list)


def sources_in(file: str) -> list[str]:
    """The file itself, or what it includes if CMake wrote it for a unity build."""
    return re.findall(r'#include "(.+)"', Path(file).read_text()) if "/Unity/" in file else [file]


def find_units(build: Path) -> list[Unit]:
    units: dict[str, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        sources = [
            source for source in sources_in(entry["file"]) if not Path(source).is_relative_to(build.resolve())
        ]
        if not sources:  # generated
            continue
        name = re.findall(r"CMakeFiles/([^/]+)\.dir", entry["command"])[0]
        words = shlex.split(entry["command"])
        flags = [w for w in words if w.startswith(("-D", "-I", "-std", "-m")) and "split-unaligned" not in w]
        if cross := re.search(r"(\w+-linux-gnu)-g\+\+", entry["command"]):
            flags.append(f"--target={cross[1]}")
        units.setdefault(name, Unit(name, build, flags)).sources.extend(sources)
    return sorted(units.values(), key=lambda unit: -len(unit.sources))


def lint(unit: Unit) -> bool:
    source = unit.build / "tidy" / f"{unit.name}.cpp"
    source.parent.mkdir(exist_ok=True)
    source.write_text("".join(f'#include "{path}"  // NOLINT\n' for path in unit.sources))
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(source), "--"]
    done = subprocess.run(command + unit.flags, capture_output=True, text=True, check=False)
    print(f"clang-tidy {unit.name}: {'ok' if done.returncode == 0 else 'FAILED'}", flush=True)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="a configured build folder")
    parser.add_argument("targets", nargs="*", help="all of them, by default")
    args = parser.parse_args()
    chosen = [unit for unit in find_units(args.build) if not args.targets or unit.name in args.targets]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lint, chosen))
    sys.exit(not results or not all(results))
