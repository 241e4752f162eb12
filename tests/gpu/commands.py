"""The built command on the tiny models, under the variables that say what devices it sees."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from running import MODELS, SURI

# With floats in the cache, devices differ only in the order of their sums. The bound is that of tests/cli.
EXACT = ["-ctk", "f32", "-ctv", "f32"]
BOUND = 5e-5


class Machine:
    def __init__(self, env):
        self.env = {name: str(value) for name, value in env.items()}

    def run(self, *arguments, status=0):
        command = [SURI, *map(str, arguments)]
        done = subprocess.run(command, input=b"", capture_output=True, env=os.environ | self.env, timeout=300)
        output, errors = (text.decode(errors="replace") for text in (done.stdout, done.stderr))
        assert done.returncode == status, errors
        assert "Validation " not in output + errors  # if the layers are on
        return output, errors

    def plan(self, *flags, model="llama"):
        return json.loads(self.run("plan", "--json", "-m", MODELS / model, *flags)[0])["devices"]

    def layers(self, *flags, **options):
        return [device["layers"] for device in self.plan(*flags, **options)]

    def logits(self, *flags, model="llama"):
        """With the warnings."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "logits.npy"
            ids = ["--ids-file", MODELS / "ids.txt"]
            _, warnings = self.run("logits", "-m", MODELS / model, *ids, "-o", path, "-t", 1, *EXACT, *flags)
            return np.load(path), warnings

    def check_logits(self, *flags, model="llama", common=()):
        """Near the CPU's, but not its very bits, or no device ran. Returns the warnings."""
        actual, warnings = self.logits(*flags, *common, model=model)
        expected, _ = self.logits("-dev", "none", *common, model=model)
        errors = np.linalg.norm(actual - expected, axis=1) / np.linalg.norm(expected, axis=1)
        assert 0 < errors.max() < BOUND
        return warnings

    def reply(self, *flags, model="llama"):
        """With the timings."""
        usual = ["-p", "The quick brown fox", "-n", 8, "--temp", 0, "--ignore-eos", "--show-timings", "-t", 1]
        return self.run("run", "-m", MODELS / model, *usual, *EXACT, *flags)
