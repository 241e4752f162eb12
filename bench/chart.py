#!/usr/bin/env python3
"""Draw docs/performance.svg from the race table of docs/performance.md."""

import re
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
ENGINES = {"llama.cpp": "#b8b8b8", "ik_llama.cpp": "#7d8ea3", "suri": "#d9622b"}
ROW = re.compile(r"^\| `(\S+)` \| ((?:pp|tg)\S+) \| ([\d.]+) \| ([\d.]+) \| ([\d.]+) \|", re.MULTILINE)
LEFT, UNIT, BAR, PITCH = 250, 130, 8, 34  # pixels; UNIT is the length of the faster peer's bar


def draw(rows: list[tuple[str, ...]]) -> str:
    height = 60 + PITCH * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{height}" font-family="sans-serif"'
        f' font-size="12"><rect width="720" height="{height}" fill="white"/>',
        '<text x="10" y="25">Speed relative to the faster peer</text>',
    ]
    for index, (name, colour) in enumerate(ENGINES.items()):
        x = LEFT + 120 * index
        parts.append(f'<rect x="{x}" y="15" width="12" height="12" fill="{colour}"/>')
        parts.append(f'<text x="{x + 18}" y="25">{name}</text>')
    for index, (model, test, *figures) in enumerate(rows):
        y = 50 + PITCH * index
        speeds = [float(figure) for figure in figures]
        ratios = [speed / max(speeds[:2]) for speed in speeds]
        parts.append(f'<text x="{LEFT - 8}" y="{y + 16}" text-anchor="end">{model} {test}</text>')
        for bar, (ratio, colour) in enumerate(zip(ratios, ENGINES.values(), strict=True)):
            size = f'width="{UNIT * ratio:.0f}" height="{BAR}"'
            parts.append(f'<rect x="{LEFT}" y="{y + bar * BAR}" {size} fill="{colour}"/>')
        parts.append(f'<text x="{LEFT + UNIT * ratios[2] + 6:.0f}" y="{y + 24}">{ratios[2]:.2f}</text>')
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    (DOCS / "performance.svg").write_text(draw(ROW.findall((DOCS / "performance.md").read_text())))
