"""split and merge, and through them the GGUF writer."""

import os
import random
import resource
import signal
import struct
import subprocess

import pytest
from gguf_files import ARRAY, BOOL, I32, STRING, U8, U16, U32, U64, read_header, string, write_gguf

KEYS = {
    "general.architecture": (STRING, string("none")),
    "z.first": (U8, b"\x07"),
    "a.huge": (U64, struct.pack("<Q", 2**64 - 1)),
    "flags": (ARRAY, struct.pack("<IQ??", BOOL, 2, True, False)),
    "nested": (ARRAY, struct.pack("<IQ IQH IQ", ARRAY, 2, U16, 1, 5, STRING, 0)),
}
TENSORS = {
    f"t{9 - i}": random.Random(i).randbytes(4 * size) for i, size in enumerate([3, 700, 0, 300_001, 9])
}


@pytest.fixture
def model(tmp_path):
    return write_gguf(tmp_path / "model.gguf", KEYS, TENSORS)


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.mark.parametrize("alignment", [None, 256])
@pytest.mark.parametrize(
    ("flags", "counts"),
    [
        ([], [5]),
        (["--split-max-tensors", 2], [2, 2, 1]),
        (["--split-max-size", "5K"], [3, 1, 1]),
        (["--no-tensor-first-split"], [0, 5]),
    ],
)
def test_merging_a_split_gives_back_the_same_bytes(suri, tmp_path, out, alignment, flags, counts):
    keys = KEYS | ({"general.alignment": (U32, struct.pack("<I", alignment))} if alignment else {})
    model = write_gguf(tmp_path / "model.gguf", keys, TENSORS, alignment or 32)
    listing = suri.output("split", model, out / "m", *flags, "--dry-run")
    assert not os.listdir(out)
    assert suri.output("split", model, out / "m", *flags) == listing
    shards = [out / f"m-{n + 1:05}-of-{len(counts):05}.gguf" for n in range(len(counts))]
    assert sorted(out.iterdir()) == shards
    assert [len(read_header(shard).tensors) for shard in shards] == counts
    types = read_header(shards[-1]).types
    assert [types[f"split.{key}"] for key in ("no", "count", "tensors.count")] == [U16, U16, I32]
    suri.output("merge", shards[-1], tmp_path / "merged.gguf")
    assert (tmp_path / "merged.gguf").read_bytes() == model.read_bytes()


def test_more_shards_than_descriptors(suri, tmp_path, out):
    model = write_gguf(tmp_path / "many.gguf", KEYS, {f"t{i}": bytes(4) for i in range(120)})
    command = [suri.path, "split", model, out / "m", "--split-max-tensors", "1"]
    limit = (resource.RLIMIT_NOFILE, (100, 100))
    subprocess.run(command, capture_output=True, check=True, preexec_fn=lambda: resource.setrlimit(*limit))
    assert len(os.listdir(out)) == len(list(out.glob("m-*"))) == 120


def test_a_failed_write_leaves_no_shard(suri, model, out):
    command = [suri.path, "split", model, out / "m", "--split-max-tensors", "2"]
    limit = (resource.RLIMIT_FSIZE, (100_000, 100_000))
    done = subprocess.run(
        command, capture_output=True, check=False, preexec_fn=lambda: resource.setrlimit(*limit)
    )
    assert done.returncode == 1
    assert b"m-00002-of-00003.gguf: cannot write: File too large" in done.stderr
    assert not os.listdir(out)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_leaves_no_shard(suri, model, out, number):
    # The second shard is a pipe, which holds the command there with the first one written.
    pipe = out / "m-00002-of-00003.gguf"
    os.mkfifo(pipe)
    command = [suri.path, "split", model, out / "m", "--split-max-tensors", "2"]
    with (
        subprocess.Popen(
            command,
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
        ) as process,
        open(pipe, "rb") as reader,
    ):
        process.send_signal(number)
        reader.read()
    if number != signal.SIGKILL:
        assert process.returncode == 128 + number
    elif not supports_nameless_files(out):
        pytest.skip("this file system has no O_TMPFILE")
    assert list(out.iterdir()) == [pipe]


def supports_nameless_files(folder):
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        return False
    return True


def test_an_input_is_never_replaced(suri, model, out):
    before = model.read_bytes()
    (out / "link").symlink_to(model)
    assert "would replace the input" in suri.error("merge", model, out / "link")
    suri.output("split", model, out / "m")
    assert "would replace the input" in suri.error("split", out / "m-00001-of-00001.gguf", out / "m")
    assert model.read_bytes() == before


def test_bad_arguments(suri, model, out, fixtures):
    assert "Usage: suri split IN OUT_PREFIX" in suri.output("split", "--help")
    assert "OUT_PREFIX is missing" in suri.error("split", model)
    assert "unknown argument 'c'" in suri.error("merge", "a", "b", "c")
    assert "-x: cannot open" in suri.error("merge", "--", "-x", "b")
    assert "--split-max-tensors" in suri.error("split", model, out / "m", "--split-max-tensors", 0)
    for size in ("2", "0G", "-1G", "2GiB", "nanG"):
        assert "such as 500M" in suri.error("split", model, out / "m", "--split-max-size", size)
    assert "No such file" in suri.error("merge", model, out / "absent" / "m.gguf")
    assert "convert it first" in suri.error("split", fixtures / "models" / "gpt2", out / "m")
