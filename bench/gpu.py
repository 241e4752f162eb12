#!/usr/bin/env python3
"""Check a GPU against the CPU, and time it.

  gpu.py Vulkan0 model.gguf --bandwidth 936

It needs numpy, Vulkan's validation layers and a build with its tests (`make test`). The model is a decoder
that fits on the device. The exit status is 1 if a check fails. Bits and speeds are only reported.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[1]
MODELS = ROOT / "tests/fixtures/models"
# Between them: windows, experts, Mamba 2, the delta rule, learned positions and an encoder.
FIXTURES = "llama,gemma3,qwen3moe,granitehybrid,qwen35,gpt2,bert"

LAYER = "VK_LAYER_KHRONOS_validation"
VALIDATED = {
    "VK_INSTANCE_LAYERS": LAYER,
    "VK_LAYER_SETTINGS_PATH": str(ROOT / "tests/gpu/vk_layer_settings.txt"),
}
LAYER_MESSAGE = re.compile(r"^.*(?:Validation (?:Error|Warning|Performance|Information)|VUID-).*$", re.M)

# With floats for weights and cache, devices differ only in the order of their sums.
EXACT = ["-ctk", "f32", "-ctv", "f32"]
MOST_RELATIVE_ERROR = 5e-5
# A quantized model also rounds its activations, and a tiny difference may round the other way. On the first
# tokens of a text, that rounding alone puts SmolLM2-135M at Q8_0 0.008 from the reference back end.
MOST_DIVERGENCE = 0.03  # nats for each token

Logits = NDArray[np.float32]


class CheckError(Exception):
    pass


def run(*command: object, **variables: str) -> str:
    """Both outputs of a command that succeeds, and that the layers do not blame."""
    done = subprocess.run(
        [*map(str, command)], capture_output=True, text=True, errors="replace", env=os.environ | variables
    )
    text = done.stdout + done.stderr
    if messages := LAYER_MESSAGE.findall(text):
        raise CheckError(f"the validation layers gave {len(messages)} messages, first: {messages[0]}")
    if done.returncode != 0:
        raise CheckError(f"exit status {done.returncode}:\n" + "\n".join(text.splitlines()[-20:]))
    return text


def first_json(text: str) -> Any:
    return json.JSONDecoder().raw_decode(text)[0]


def relative_error(actual: Logits, expected: Logits) -> float:
    return float(np.max(np.linalg.norm(actual - expected, axis=1) / np.linalg.norm(expected, axis=1)))


def divergence(actual: Logits, expected: Logits) -> float:
    given, true = (
        rows - np.logaddexp.reduce(rows, axis=1, keepdims=True)
        for rows in (actual.astype(np.float64), expected.astype(np.float64))
    )
    return float(np.mean(np.sum(np.exp(true) * (true - given), axis=1)))


class Checks:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder
        self.on_device = ["-dev", options.device, "-ngl", "all"]

    def suri(self, *arguments: object, **variables: str) -> str:
        return run(self.options.suri, *arguments, **variables)

    def device(self) -> str:
        # The loader passes over a layer that it lacks, which would look like silence.
        text = self.suri("--list-devices", VK_LOADER_DEBUG="layer", **VALIDATED)
        found = re.search(rf"^  ({self.options.device}: .*)", text, re.M)
        if not found:
            raise CheckError(self.suri("--list-devices"))
        if not re.search(rf"Insert instance layer \"?{LAYER}", text):
            raise CheckError(f"{LAYER} was not loaded; Debian has it in vulkan-validationlayers")
        return found[1]

    def ops(self) -> str:
        text = run(
            self.options.op_tests,
            f"--gtest_filter={self.options.filter}",
            "--gtest_color=no",
            SURI_TEST_GPU=self.options.device.removeprefix("Vulkan"),
            **VALIDATED,
        )
        passed = re.search(r"\[  PASSED  \] ([1-9]\d*) test", text)
        if not passed:
            raise CheckError("no test ran")
        return f"{passed[1]} passed, and the validation layers were silent"

    def count_layers(self, model: list[object]) -> int:
        processor, *gpus = first_json(self.suri("plan", "--json", *model, *self.on_device))["devices"]
        if processor["layers"] > 0:
            raise CheckError(f"{processor['layers']} layers do not fit on the device; take a smaller model")
        return int(gpus[0]["layers"])

    def logits(self, ids: Path, *flags: object) -> Logits:
        path = self.folder / "logits.npy"
        text = self.suri("logits", "--ids-file", ids, "-o", path, *flags, **VALIDATED)
        if "trying again" in text:
            raise CheckError(text)
        rows: Logits = np.load(path)
        return rows

    def compare(self, model: list[object], ids: Path, is_exact: bool) -> str:
        measure, name, bound = (
            (relative_error, "relative error", MOST_RELATIVE_ERROR)
            if is_exact
            else (divergence, "KL divergence", MOST_DIVERGENCE)
        )
        half = (self.count_layers(model) + 1) // 2
        expected = self.logits(ids, *model, "-dev", "none")
        whole = self.logits(ids, *model, *self.on_device)
        split = self.logits(ids, *model, *self.on_device, "-ngl", half)
        errors = [measure(rows, expected) for rows in (whole, split)]
        report = f"{name} {errors[0]:.1e} on the device, {errors[1]:.1e} split"
        if not all(error < bound for error in errors):
            raise CheckError(f"{report}; the bound is {bound}")
        for step in (1, 7):
            rows = self.logits(ids, *model, *self.on_device, "-ub", step)
            is_same = rows.tobytes() == whole.tobytes()
            error = measure(rows, expected)
            report += f"; -ub {step}: " + ("same bits" if is_same else f"OTHER BITS, {error:.1e}")
            if not error < bound:
                raise CheckError(f"{report}; the bound is {bound}")
        return report

    def fixture(self, name: str) -> str:
        return self.compare(["-m", MODELS / name, *EXACT], MODELS / "ids.txt", is_exact=True)

    def given_model(self) -> list[object]:
        return ["-m", self.options.model, *(["--quant", self.options.quant] if self.options.quant else [])]

    def model(self) -> str:
        tokens = first_json(self.suri("tokenize", "-m", self.options.model, "-f", self.options.text, "--ids"))
        ids = self.folder / "ids.txt"
        ids.write_text(json.dumps(tokens[: self.options.tokens]))
        return self.compare([*self.given_model(), "-c", self.options.tokens], ids, is_exact=False)

    def speed(self) -> str:
        options = self.options
        sizes = ["-p", options.prompt, "-n", options.generate, "-r", options.repetitions, "-o", "json"]
        text = self.suri("bench", *self.given_model(), *self.on_device, *sizes, VK_INSTANCE_LAYERS="")
        prompt, decode = first_json(text)
        if "cpu" in decode["backends"].split(" ")[0] or "share_of_limit" not in decode:
            raise CheckError(f"the model did not run on the device alone, but on {decode['backends']}")
        measured = decode["limit_bytes_per_s"] / 1e9
        read = decode["share_of_limit"] * measured
        report = (
            f"pp{options.prompt} {prompt['avg_ts']:.1f} ± {prompt['stddev_ts']:.1f} t/s; "
            f"tg{options.generate} {decode['avg_ts']:.1f} ± {decode['stddev_ts']:.1f} t/s, "
            f"which reads {read:.3g} GB/s: {read / measured:.1%} of the measured {measured:.3g} GB/s"
        )
        if options.bandwidth:
            report += f", {read / options.bandwidth:.1%} of the given {options.bandwidth:g} GB/s"
        return report


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("device", help="as `suri --list-devices` names it")
    parser.add_argument("model", type=Path, help="a GGUF file or a Hugging Face folder")
    parser.add_argument("--quant", help="quantize the model while loading")
    parser.add_argument("--bandwidth", type=float, help="of the card's memory by its data sheet, in GB/s")
    parser.add_argument("--suri", type=Path, default=ROOT / "build/suri")
    parser.add_argument("--op-tests", type=Path, default=ROOT / "build/tests/test_backends")
    parser.add_argument("--filter", default="*", help="GoogleTest's filter for the op tests")
    parser.add_argument(
        "--fixtures", default=FIXTURES, help=f"of tests/fixtures/models (default: {FIXTURES})"
    )
    parser.add_argument(
        "--text", type=Path, default=ROOT / "README.md", help="to compare the model's logits on"
    )
    parser.add_argument("--tokens", type=int, default=128, help="of that text (default: 128)")
    parser.add_argument("-p", "--prompt", type=int, default=512, help="tokens to time as a prompt")
    parser.add_argument("-n", "--generate", type=int, default=128, help="tokens to time one by one")
    parser.add_argument("-r", "--repetitions", type=int, default=5)
    options = parser.parse_args()
    if not re.fullmatch(r"Vulkan\d+", options.device):
        parser.error("the device is a name such as Vulkan0")
    if min(options.tokens, options.prompt, options.generate, options.repetitions) < 1:
        parser.error("--tokens, -p, -n and -r must be 1 or more")
    return options


def passes(name: str, check: Callable[[], str]) -> bool:
    print(f"{name:16}", end="", flush=True)
    try:
        print("ok      " + check())
    except (CheckError, OSError) as error:
        print(f"FAILED  {error}")
        return False
    return True


def main() -> int:
    options = read_options()
    with tempfile.TemporaryDirectory() as folder:
        checks = Checks(options, Path(folder))
        if not passes("device", checks.device):
            return 1
        fixtures = {name: partial(checks.fixture, name) for name in options.fixtures.split(",") if name}
        steps: dict[str, Callable[[], str]] = {
            "op tests": checks.ops,
            **fixtures,
            "given model": checks.model,
            "speed": checks.speed,
        }
        failures = [name for name, check in steps.items() if not passes(name, check)]
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
