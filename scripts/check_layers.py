#!/usr/bin/env python3
"""Check that each folder includes only from the layers above it, and not from those it must not know."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

LAYERS = [
    ["base"],
    ["quant"],
    ["formats"],
    ["text", "image"],
    ["graph"],
    ["backends"],
    ["models"],
    ["vision"],
    ["cache"],
    ["sampling", "constraint"],
    ["chat"],
    ["engine", "download", "web"],
    ["tools", "protocol"],
    ["capi", "server"],
    ["cli"],
]
RANK = {folder: rank for rank, row in enumerate(LAYERS) for folder in row}

# Starts of the paths that a folder may not include, although they lie above it.
UNKNOWN_TO = {
    "text": ["formats/tensor", "quant/"],
    "backends": ["text/"],
    "models": ["backends/", "graph/backend.h", "graph/step.h"],
    "image": ["formats/", "quant/"],
    "vision": ["backends/"],
    "cache": ["backends/", "formats/", "models/", "quant/", "graph/program", "graph/backend.h"],
    "sampling": ["backends/", "cache/", "graph/", "models/"],
    "constraint": ["backends/", "cache/", "graph/", "models/"],
    "chat": ["backends/", "cache/", "graph/", "models/"],
    "download": ["backends/", "cache/", "graph/", "models/"],
    "tools": ["download/"],
    "protocol": ["backends/", "cache/", "download/", "graph/"],
    "capi": ["backends/", "cache/", "download/", "web/"],
    "server": ["backends/", "cache/", "graph/", "models/blocks/", "models/import/", "download/"],
    "cli": ["backends/", "cache/", "graph/", "models/blocks/", "models/import/"],
}


def fault(folder: str, included: str) -> str | None:
    other = included.split("/")[0]
    if folder not in RANK or other not in RANK:
        return f"{other if folder in RANK else folder} is not a known layer"
    if other != folder and RANK[other] >= RANK[folder]:
        return f"{folder} may not include {other}, which is not above it"
    if any(included.startswith(start) for start in UNKNOWN_TO.get(folder, [])):
        return f"{folder} must know nothing of {included}"
    return None


def find_faults(root: Path) -> list[str]:
    faults = []
    for path in sorted([*root.glob("src/*/**/*"), *root.glob("apps/*/**/*")]):
        if path.suffix not in (".h", ".cpp"):
            continue
        name = path.relative_to(root)
        for number, line in enumerate(path.read_text().splitlines(), 1):
            match = re.match(r'\s*#\s*include\s+"([^"]+)"', line)
            if match and (message := fault(name.parts[1], match[1])):
                faults.append(f"{name}:{number}: {message}")
    return faults


if __name__ == "__main__":
    found = find_faults(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT)
    sys.exit("\n".join(found) or None)
