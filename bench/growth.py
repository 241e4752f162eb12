#!/usr/bin/env python3
"""Measure CPU time and memory at the usual size of each input and at ten times that, and time each refusal.

growth.py --suri build/suri [--factor N] [--only WORD] [--no-refusals]

The model is the tests' tiny one, so that what is measured is the work around the arithmetic.
"""

import argparse
import itertools
import json
import os
import random
import shutil
import string
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from served import served

ROOT = Path(__file__).resolve().parent.parent
MODEL = ROOT / "tests/fixtures/models/llama"
ROUNDS = 3

# A child starts with its parent's peak of memory, so the command gets a parent that is small.
LAUNCHER = """import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status != 0)"""

Body = dict[str, Any]


class Cost(NamedTuple):
    seconds: float
    mib: float


Measure = Callable[[str, int], list[Cost]]


def prose(size: int, seed: int = 0) -> str:
    chance = random.Random(seed)
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 9))) for _ in range(50)]
    return " ".join(chance.choices(words, k=size // 3))[:size]


def ask_all(suri: str, path: str, bodies: list[Body], flags: tuple[str, ...]) -> Cost:
    """What a fresh server spends on these requests, sent at once, and what they add to its peak."""
    length = ["--override-kv", "llama.context_length=int:1048576", "-c", 1 << 20]
    with served(suri, "serve", "-m", MODEL, "-t", 1, "-dev", "none", *length, *flags) as server:
        clock = ~server.pid << 3 | 2  # Linux's clock of a process's CPU time
        before = Cost(time.clock_gettime(clock), server.memory("VmHWM"))
        for connection in [server.send(path, body) for body in bodies]:
            with closing(connection):
                response = connection.getresponse()
                text = response.read()
            if response.status != 200:
                sys.exit(f"{path}: HTTP {response.status}: {text[:200]!r}")
        return Cost(time.clock_gettime(clock) - before.seconds, server.memory("VmHWM") - before.mib)


def requests(path: str, make: Callable[[int], list[Body]], *flags: str) -> Measure:
    def measure(suri: str, size: int) -> list[Cost]:
        bodies = make(size)
        return [ask_all(suri, path, bodies, flags) for _ in range(ROUNDS)]

    return measure


def request(path: str, make: Callable[[int], Body], *flags: str) -> Measure:
    return requests(path, lambda size: [make(size)], *flags)


def command(make: Callable[[Path, int], list[object]]) -> Measure:
    def measure(suri: str, size: int) -> list[Cost]:
        with tempfile.TemporaryDirectory() as folder:
            words = [sys.executable, "-S", "-c", LAUNCHER, suri, *map(str, make(Path(folder), size))]
            lines = [subprocess.check_output(words).splitlines()[-1] for _ in range(ROUNDS)]
        return [Cost(*map(float, line.split())) for line in lines]

    return measure


def reply(**fields: object) -> Body:
    return {"prompt": "Hello", "n_predict": 32, "seed": 1, **fields}


def turns(count: int, *roles: str) -> Body:
    text = prose(400)
    return {"messages": [{"role": roles[index % len(roles)], "content": text} for index in range(count)]}


def calls(count: int) -> Body:
    made = [{"id": f"c{index}", "function": {"name": "f", "arguments": "{}"}} for index in range(count)]
    results = [{"role": "tool", "tool_call_id": call["id"], "content": "done"} for call in made]
    return {"messages": [*turns(1, "user")["messages"], {"role": "assistant", "tool_calls": made}, *results]}


def record(count: int) -> Body:
    kinds = [{"type": "string"}, {"type": "integer"}, {"enum": ["on", "off"]}, {"type": "array"}]
    return {"type": "object", "properties": {f"field_{index}": kinds[index % 4] for index in range(count)}}


def tools(count: int) -> Body:
    functions = [
        {"name": f"tool_{i}", "description": prose(200), "parameters": record(8)} for i in range(count)
    ]
    return {**turns(1, "user"), "tools": functions}


def definitions(count: int) -> Body:
    names = [f"part_{index}" for index in range(count)]
    properties = {name: {"$ref": f"#/$defs/{name}"} for name in names}
    return {"type": "object", "properties": properties, "$defs": dict.fromkeys(names, record(2))}


def rules(count: int) -> str:
    chain = "".join(f'r{index} ::= [a-z] "{index}" r{index + 1} | "."\n' for index in range(count))
    return f'root ::= r0\n{chain}r{count} ::= "."'


def vocabulary(folder: Path, size: int) -> list[object]:
    model = shutil.copytree(MODEL, folder / "model")
    tokenizer = json.loads((model / "tokenizer.json").read_text())
    known, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    words = (
        word for length in range(2, 9) for word in itertools.product(string.ascii_lowercase, repeat=length)
    )
    for word in itertools.islice(words, size - len(known)):
        known["".join(word)] = len(known)
        merges.append(["".join(word[:-1]), word[-1]])
    (model / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "line.txt").write_text(json.dumps({"field_0": prose(200)}))
    return ["match", "-m", model, "-j", json.dumps(record(8)), "-f", folder / "line.txt"]


def texts(folder: Path, count: int) -> list[object]:
    (folder / "texts.txt").write_text("".join(f"{index} text\n" for index in range(count)))
    return ["embed", "-m", MODEL.parent / "bert", "-t", 1, "-dev", "none", "-f", folder / "texts.txt"]


# A template that, as Gemma's does, takes only turns that alternate.
ALTERNATING = (
    "{% for m in messages %}{% if (m.role == 'user') != (loop.index0 % 2 == 0) %}"
    "{{ raise_exception('roles must alternate') }}{% endif %}<{{ m.role }}>{{ m.content }}{% endfor %}"
)

INPUTS: list[tuple[str, int, Measure]] = [
    ("Prompt, bytes to tokenize", 400_000, request("/tokenize", lambda n: {"content": prose(n)})),
    ("Prompt, bytes of one word", 400_000, request("/tokenize", lambda n: {"content": "a" * n})),
    ("Prompt, tokens to read", 2000, request("/completion", lambda n: reply(prompt=prose(n), n_predict=1))),
    ("Messages", 500, request("/apply-template", lambda n: turns(n, "user", "assistant"))),
    (
        "Messages of one role, merged",
        500,
        request("/apply-template", lambda n: turns(n, "user"), "--chat-template", ALTERNATING),
    ),
    ("Calls in one message", 1000, request("/apply-template", calls)),
    ("Tools", 100, request("/apply-template", tools)),
    ("Schema, properties", 1000, request("/completion", lambda n: reply(json_schema=record(n)))),
    ("Schema, definitions", 1000, request("/completion", lambda n: reply(json_schema=definitions(n)))),
    (
        "Schema, strings of an enum",
        1000,
        request("/completion", lambda n: reply(json_schema={"enum": [prose(20, i) for i in range(n)]})),
    ),
    ("Grammar, rules", 1000, request("/completion", lambda n: reply(grammar=rules(n)))),
    (
        "Stop strings, on 1,000 tokens",
        100,
        request(
            "/completion",
            lambda n: reply(stop=[prose(20, i) for i in range(n)], n_predict=1000, ignore_eos=True),
        ),
    ),
    ("Vocabulary, loaded and masked", 128_000, command(vocabulary)),
    (
        "Queue, requests at once",
        100,
        requests("/completion", lambda n: [reply(prompt=prose(100, i)) for i in range(n)]),
    ),
    ("Texts to embed", 1000, command(texts)),
]


def print_growth(suri: str, factor: int, only: str) -> None:
    print(f"| Input | Usual size | ms | MiB | ms at {factor} times | MiB at {factor} times | Time ratio |")
    print("|---|---|---|---|---|---|---|")
    for name, usual, measure in INPUTS:
        if only.lower() in name.lower():
            small, large = (min(measure(suri, size)) for size in (usual, factor * usual))
            figures = " | ".join(f"{1000 * cost.seconds:,.0f} | {cost.mib:,.0f}" for cost in (small, large))
            print(f"| {name} | {usual:,} | {figures} | {large.seconds / small.seconds:.1f} |", flush=True)


def print_refusals(suri: str) -> None:
    """The tests of the limits note what each refusal took."""
    times = []
    for tests in ("cli/test_limits.py", "server/test_request_limits.py"):
        with tempfile.NamedTemporaryFile() as report:
            flags = ["-q", "-o", "junit_family=xunit1", "--junitxml", report.name]
            words = [sys.executable, "-m", "pytest", *flags, str(ROOT / "tests" / tests)]
            subprocess.run(words, env={**os.environ, "SURI": suri}, stdout=sys.stderr, check=True)
            for case in ElementTree.parse(report.name).iter("testcase"):
                times += [
                    (float(note.attrib["value"]), case.attrib["name"]) for note in case.iter("property")
                ]
    for seconds, name in sorted(times, reverse=True):
        print(f"{seconds:6.2f} s  {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suri", required=True)
    parser.add_argument("--factor", type=int, default=10)
    parser.add_argument("--only", default="", help="the inputs whose names have this word")
    parser.add_argument("--no-refusals", action="store_true")
    args = parser.parse_args()
    print_growth(args.suri, args.factor, args.only)
    if not args.no_refusals:
        print_refusals(args.suri)


if __name__ == "__main__":
    main()
