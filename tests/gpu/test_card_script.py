"""bench/gpu.py, with a stand-in for the op tests, which take minutes."""

import os
import subprocess
import sys

import pytest
from running import MODELS, ROOT, SURI

PASSED = "[  PASSED  ] 2 tests."


@pytest.fixture
def script(software, tmp_path):
    def run(op_output, model):
        ops = tmp_path / "ops"
        ops.write_text(f"#!/bin/sh\necho '{op_output}'\n")
        ops.chmod(0o700)
        small = ["--fixtures", "", "--tokens", 9, "-p", 8, "-n", 2, "-r", 1, "--bandwidth", 100]
        command = [sys.executable, ROOT / "bench/gpu.py", "Vulkan0", model, "--suri", SURI, "--op-tests", ops]
        done = subprocess.run(
            [*map(str, command + small)], capture_output=True, text=True, env=os.environ | software.env
        )
        if "was not loaded" in done.stdout:
            pytest.skip("there are no validation layers")
        return done

    return run


def test_a_good_device_passes(script):
    done = script(PASSED, MODELS / "llama")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "-ub 1: same bits; -ub 7: same bits" in done.stdout and "of the given 100 GB/s" in done.stdout


@pytest.mark.parametrize("output", [f"Validation Warning: [ x ]\n{PASSED}", "[  PASSED  ] 0 tests."])
def test_a_word_from_the_layers_or_no_test_at_all_fails(script, output):
    done = script(output, "missing.gguf")
    assert done.returncode == 1 and "op tests        FAILED" in done.stdout
