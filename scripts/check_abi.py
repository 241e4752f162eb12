#!/usr/bin/env python3
"""Compare the C ABI with its baseline: functions, layouts, constants, and what the library exports."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMPILER = os.environ.get("CC", "cc")


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def without_names(parameters: str) -> str:
    """A parameter's name is no part of the ABI."""
    return re.sub(r"(?<=\(\*)\w+(?=\))|(?<=[\w*]) \w+(?=[,)])", "", parameters)


def read_facts(header: Path) -> list[str]:
    """One line for each thing that a compiled program relies on. The compiler gives the numbers."""
    code = re.sub(r"/\*.*?\*/|^#[^\n]*", "", header.read_text(), flags=re.DOTALL | re.MULTILINE)
    code = " ".join(code.split())
    facts = [
        f"function {result} {name}{without_names(parameters)}"
        for result, name, parameters in re.findall(r"SURI_API ([^(]+) (\w+)(\([^;]*\));", code)
    ]
    facts += [f"type {without_names(declared)}" for declared in re.findall(r"typedef ([^;{]+\));", code)]
    facts += [f"type {declared}" for declared in re.findall(r"typedef (\w+ \w+);", code)]

    lines = [f'printf("constant {name} %d\\n", (int){name});' for name in re.findall(r"(SURI_\w+) =", code)]
    for body, struct in re.findall(r"typedef struct \w+ \{(.*?)\} (\w+);", code):
        lines.append(f'printf("size {struct} %zu\\n", sizeof({struct}));')
        lines += [
            f'printf("field {struct} %zu {kind} {name}\\n", offsetof({struct}, {name}));'
            for kind, name in re.findall(r" ([^;]+) (\w+);", body)
        ]
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "facts.c"), Path(folder, "facts")
        source.write_text(f'#include <stdio.h>\n#include "{header}"\nint main(void) {{{"".join(lines)}}}\n')
        run(COMPILER, "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", source, "-o", program)
        return facts + run(program).splitlines()


def find_breaks(baseline: list[str], facts: list[str]) -> list[str]:
    """A struct that starts with its size may grow, but only past its old end: padding may hold anything."""
    old_sizes = {line.split()[1]: int(line.split()[2]) for line in baseline if line.startswith("size ")}
    may_grow = [f"size {struct} " for struct in old_sizes if f"field {struct} 0 size_t size" in facts]
    breaks = [
        f"gone or changed: {line}"
        for line in baseline
        if line not in facts and not line.startswith(tuple(may_grow))
    ]
    for line in facts:
        kind, struct, offset = [*line.split(), ""][:3]
        if kind == "field" and line not in baseline and int(offset) < old_sizes.get(struct, 0):
            breaks.append(f"inside the old struct: {line}")
    return breaks


def find_export_faults(library: Path, facts: list[str]) -> list[str]:
    exported = {line.split()[-1] for line in run("nm", "-D", "--defined-only", library).splitlines()}
    declared = {line.split("(")[0].split()[-1] for line in facts if line.startswith("function ")}
    return [f"declared but not exported: {name}" for name in sorted(declared - exported)] + [
        f"exported but not declared: {name}" for name in sorted(exported - declared)
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, default=ROOT / "build/libsuri.so")
    parser.add_argument("--header", type=Path, default=ROOT / "include/suri/suri.h")
    parser.add_argument("--update", action="store_true", help="write additions into the baseline")
    args = parser.parse_args()
    path = ROOT / "tests/capi/abi.txt"
    known, found = path.read_text().splitlines(), read_facts(args.header.resolve())
    faults = find_breaks(known, found) + find_export_faults(args.library, found)
    if not args.update:
        faults += [f"new, so run this with --update: {line}" for line in found if line not in known]
    elif not faults:
        path.write_text("".join(f"{line}\n" for line in found))
    sys.exit("\n".join(faults) or None)
