"""What the tests, and the programs that they start, have in common."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import suri

MODELS = Path(__file__).resolve().parents[3] / "tests" / "fixtures" / "models"
LLAMA = MODELS / "llama"
BERT = MODELS / "bert"
RERANKER = MODELS / "bert-reranker"

GREEDY = {"temperature": 0, "max_tokens": 24, "ignore_eos": True}
ENDLESS = {"ignore_eos": True, "context_shift": True}
PATIENCE = 60  # seconds after which something counts as hanging


def load(path=LLAMA, **options):
    return suri.Model(path, **{"threads": 1, **options})


def assert_idle(model):
    """For a model that runs one request at a time: this would wait behind an endless one."""
    assert len(model.complete("free", **GREEDY).tokens) == 24


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def run_program(source, status=0):
    """Runs it in a new interpreter, which must leave standard error empty, and gives its output."""
    prelude = "import asyncio, os, signal, sys, threading, time\nfrom support import *\n"
    done = subprocess.run(
        [sys.executable, "-W", "ignore::DeprecationWarning", "-c", prelude + textwrap.dedent(source)],
        env={**os.environ, "PYTHONPATH": str(Path(__file__).parent), "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )
    assert (done.returncode, done.stderr) == (status, "")
    return done.stdout
