"""Checks on real pretrained models. They need the network, requirements.txt and llama.cpp's programs.

SURI            the binary (default: build/suri)
LLAMA_CPP_BIN   the folder of llama.cpp's programs (default: PATH)
SURI_TEST_TEXT  a file of English text (default: the language reference that comes with Python)
"""

import os
import subprocess
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import pytest
import torch

ROOT = Path(__file__).resolve().parents[2]
TEXT_CHARACTERS = 40_000


class Suri:
    path = os.environ.get("SURI", str(ROOT / "build" / "suri"))

    def __init__(self, scratch):
        self.scratch = scratch

    def output(self, *arguments):
        command = [self.path, *map(str, arguments)]
        done = subprocess.run(command, input=b"", capture_output=True, timeout=900, check=False)
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return done.stdout.decode()

    def logits(self, model, passages, *flags):
        """[tokens of all the passages, vocabulary]"""
        ids_file, target = self.scratch / "ids.txt", self.scratch / "logits.npy"
        parts = []
        for ids in passages:
            ids_file.write_text(" ".join(map(str, ids)))
            self.output("logits", "-m", model, "--ids-file", ids_file, "-o", target, *flags)
            parts.append(torch.from_numpy(np.load(target)))
            target.unlink()
        return torch.cat(parts)


@pytest.fixture(scope="session")
def suri(tmp_path_factory):
    return Suri(tmp_path_factory.mktemp("suri"))


@pytest.fixture(scope="session")
def text():
    if path := os.environ.get("SURI_TEST_TEXT"):
        return Path(path).read_text(encoding="utf-8")[:TEXT_CHARACTERS]
    paragraphs = [paragraph for name in sorted(topics) for paragraph in topics[name].split("\n\n")]
    prose = [" ".join(p.split()) for p in paragraphs if p[:1].isupper() and p.endswith(".")]
    return "\n\n".join(dict.fromkeys(prose))[:TEXT_CHARACTERS]


@pytest.fixture
def report(capsys):
    """Prints figures, also for a test that passes."""

    def show(line):
        with capsys.disabled():
            print(f"\n{line}")

    return show
