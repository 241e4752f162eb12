"""Runs llama.cpp's programs, as a reference for files and logits."""

import json
import os
import shutil
import subprocess

import gguf
import numpy as np

PROMPT = "The tide is in, and the owls sleep by day in hollow trees. Do they?!"  # 68 bytes, a multiple of 4
F32_CACHE = ("-ctk", "f32", "-ctv", "f32", "-c", 256)


def llama_cpp(program, *arguments):
    """Returns all that it printed."""
    path = shutil.which(program, path=os.environ.get("LLAMA_CPP_BIN"))
    assert path, f"{program} is not found; put llama.cpp's programs on PATH or in LLAMA_CPP_BIN"
    done = subprocess.run([path, *map(str, arguments)], capture_output=True, timeout=900, check=False)
    printed = (done.stdout + done.stderr).decode(errors="replace")
    assert done.returncode == 0, printed[-2000:]
    return printed


def gguf_tensors(path):
    return {tensor.name: np.array(tensor.data) for tensor in gguf.GGUFReader(path).tensors}


def error_of_llama_cpp(suri, file, model, *shared_flags):
    """The worst relative error of its logits for `file`, against suri's for `model`."""
    results, ids, expected = (file.with_name(name) for name in ("results.gguf", "ids.txt", "logits.npy"))
    flags = ("-dev", "none", "-t", 1, "-fa", "off", *F32_CACHE, *shared_flags)
    llama_cpp("llama-results", "-m", file, "-p", PROMPT, "-o", results, *flags)
    theirs = gguf_tensors(results)
    ids.write_text(suri.output("tokenize", "-m", model, "-p", PROMPT, "--ids"))
    assert theirs["tokens"].tolist() == json.loads(ids.read_text())
    suri.output("logits", "-m", model, "--ids-file", ids, "-o", expected, "-t", 1, *F32_CACHE, *shared_flags)
    ours = np.load(expected)
    difference = theirs["logits"].reshape(ours.shape) - ours
    return np.max(np.linalg.norm(difference, axis=1) / np.linalg.norm(ours, axis=1))
