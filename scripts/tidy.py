#!/usr/bin/env python3
"""Run clang-tidy on all C++ code. Headers take most of its time, so many targets are read as one unit."""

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
    flags: dict[str, None] = field(default_factory=dict)  # a set, in order
    sources: list[str] = field(default_factory=list)


def sources_in(file: str, build: Path) -> list[str]:
    """The file itself, or what it includes if CMake wrote it for a unity build. None that is generated."""
    sources = re.findall(r'#include "(.+)"', Path(file).read_text()) if "/Unity/" in file else [file]
    return [source for source in sources if not Path(source).is_relative_to(build.resolve())]


def find_units(build: Path, targets: list[str]) -> list[Unit]:
    units: dict[str, Unit] = {}
    unknown = set(targets)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        target = re.findall(r"CMakeFiles/([^/]+)\.dir", entry["command"])[0]
        unknown.discard(target)
        sources = sources_in(entry["file"], build)
        if not sources or (targets and target not in targets):
            continue
        # The public header's names would clash with the library's own, and Vulkan's macros might.
        is_apart = "kernels_" in target or target in ("test_capi", "suri_vulkan")
        name = target if is_apart else Path(sources[0]).relative_to(ROOT).parts[0]
        words = shlex.split(entry["command"])
        flags = [w for w in words if w.startswith(("-D", "-I", "-std", "-m")) and "split-unaligned" not in w]
        if cross := re.search(r"(\w+-linux-gnu)-g\+\+", entry["command"]):
            flags.append(f"--target={cross[1]}")
        unit = units.setdefault(name, Unit(name, build))
        unit.flags |= dict.fromkeys(flags)
        unit.sources += sources
    if unknown:
        sys.exit(f"{build} has no target {', '.join(sorted(unknown))}")
    return sorted(units.values(), key=lambda unit: -len(unit.sources))


def write_source(unit: Unit) -> Path:
    source = unit.build / "tidy" / f"{unit.name}.cpp"
    source.parent.mkdir(exist_ok=True)
    lines = [
        f'#define main main_{index}\n#include "{path}"  // NOLINT\n#undef main\n'
        for index, path in enumerate(unit.sources)
    ]
    source.write_text("".join(lines))
    return source


def lint(unit: Unit) -> bool:
    command = [
        "clang-tidy",
        "--quiet",
        f"--config-file={ROOT / '.clang-tidy'}",
        str(write_source(unit)),
        "--",
    ]
    done = subprocess.run([*command, *unit.flags], capture_output=True, text=True, check=False)
    print(f"clang-tidy {unit.name}: {'ok' if done.returncode == 0 else 'FAILED'}", flush=True)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="a configured build folder")
    parser.add_argument("targets", nargs="*", help="all of them, by default")
    args = parser.parse_args()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lint, find_units(args.build, args.targets)))
    sys.exit(not results or not all(results))
