#!/usr/bin/env python3
"""Time a real chat model's replies with and without drafts, in one server, and check that they are the same.

  speculation.py --suri build/suri -- -hf HuggingFaceTB/SmolLM2-360M-Instruct --quant q8_0

The flags after -- go to `suri serve`. Each ratio is the median over the rounds, which alternate their order.
"""

import argparse
import statistics
from pathlib import Path
from typing import Any

from served import Server, served

NOTICE = """\
The library will be closed from Monday until the end of the month while the roof is repaired. During that \
time, books may be returned through the slot beside the main door, and no fines will be charged. Readers \
who have reserved a book can collect it from the town hall, where a desk will be open every morning from \
nine until noon. The children's story hour moves to the school gymnasium, and the evening course in local \
history is put off until the spring. Newspapers and the public computers will not be available. We are \
sorry for the trouble, and we hope to welcome you back to a warmer and drier library very soon."""

PROGRAM = """\
def summarise(orders):
    totals = {}
    for order in orders:
        if order["status"] == "cancelled":
            continue
        customer = order["customer"]
        amount = sum(line["price"] * line["count"] for line in order["lines"])
        if order.get("coupon"):
            amount -= min(order["coupon"]["value"], amount)
        totals[customer] = totals.get(customer, 0) + amount
    ranked = sorted(totals.items(), key=lambda pair: pair[1], reverse=True)
    for customer, amount in ranked[:10]:
        print(f"{customer:20} {amount:10.2f}")
    return totals"""

# name: (prompt, temperature)
TASKS = {
    "quoting": (f"Repeat this notice word for word.\n\n{NOTICE}", 0),
    "editing prose": (f"{NOTICE}\n\nCopy the notice above, but change Monday to Friday.", 0),
    "editing code": (
        f"```python\n{PROGRAM}\n```\nRename the variable `totals` to `sums`. Give only the code.",
        0,
    ),
    "story, sampled": ("Write a long story about a lighthouse keeper.", 0.8),
    "essay, greedy": ("Explain at length why the seasons change.", 0),
}


def reply(server: Server, task: str, seed: int, tokens: int, drafts: bool) -> dict[str, Any]:
    prompt, temperature = TASKS[task]
    body = {
        "messages": [{"role": "user", "content": prompt}],
        "temperature": temperature,
        "seed": seed,
        "max_tokens": tokens,
        "chat_template_kwargs": {"enable_thinking": False},
    }
    answer: dict[str, Any] = server.ask(
        "/v1/chat/completions", body if drafts else {**body, "speculative.n_max": 0}
    )
    return answer


def measure(server: Server, task: str, rounds: int, tokens: int) -> str:
    plain, ratios, drafted, accepted = [], [], 0, 0
    for seed in range(rounds):
        order = (False, True) if seed % 2 else (True, False)
        answers = {drafts: reply(server, task, seed, tokens, drafts) for drafts in order}
        if answers[True]["choices"] != answers[False]["choices"]:
            raise SystemExit(f"{task}: drafts changed the reply")
        timings = answers[True]["timings"]
        plain.append(answers[False]["timings"]["predicted_per_second"])
        ratios.append(timings["predicted_per_second"] / plain[-1])
        drafted += timings.get("draft_n", 0)
        accepted += timings.get("draft_n_accepted", 0)
    speed, ratio = statistics.median(plain), statistics.median(ratios)
    return f"| {task} | {speed:.1f} | {ratio:.2f} | {accepted} of {drafted} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--suri", type=Path, default=Path("build/suri"))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--tokens", type=int, default=160)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("flags", nargs="+")
    options = parser.parse_args()
    print("| Task | Tokens a second without | Ratio | Accepted |\n|---|--:|--:|--:|")
    with served(options.suri, "serve", "-c", 4096, *options.flags) as server:
        for task in options.tasks:
            print(measure(server, task, options.rounds, options.tokens), flush=True)


if __name__ == "__main__":
    main()
