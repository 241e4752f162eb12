import os
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import Suri

ROOT = Path(__file__).resolve().parents[2]
HEADER = (ROOT / "include/suri/suri.h").read_text()


def check(tmp_path, header):
    (tmp_path / "suri.h").write_text(header)
    library = Path(Suri.path).parent / "libsuri.so"
    command = [sys.executable, ROOT / "scripts/check_abi.py", "--header", tmp_path / "suri.h"]
    return subprocess.run([*command, "--library", library], capture_output=True, text=True)


def test_the_abi_is_that_of_the_baseline(tmp_path):
    done = check(tmp_path, HEADER)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        (
            "int32_t timeout_ms",
            "int64_t timeout_ms",
            "gone or changed: function suri_status suri_stream_next",
        ),
        ("SURI_ERROR_IO = 5", "SURI_ERROR_IO = 9", "gone or changed: constant SURI_ERROR_IO 5"),
        ("float rope_base;", "double rope_base;", "gone or changed: field suri_load_options"),
        ("} suri_load_options;", "bool more; } suri_load_options;", "inside the old struct"),
        ("} suri_candidate;", "float more; } suri_candidate;", "gone or changed: size suri_candidate 12"),
        ("SURI_API int32_t suri_abi_version(void);", "", "exported but not declared: suri_abi_version"),
    ],
)
def test_a_break_is_found(tmp_path, old, new, fault):
    assert fault in check(tmp_path, HEADER.replace(old, new)).stderr


@pytest.mark.parametrize("source", sorted(ROOT.glob("tests/fixtures/abi/*.c")), ids=lambda path: path.stem)
def test_a_program_of_each_version_still_runs(tmp_path, fixtures, source):
    build = Path(Suri.path).parent
    library = (build / "libsuri.so").read_bytes()
    sanitizers = {b"__asan_init": "-fsanitize=address", b"__tsan_init": "-fsanitize=thread"}
    flags = [flag for symbol, flag in sanitizers.items() if symbol in library]
    flags += [f"-L{build}", f"-Wl,-rpath,{build}", "-lsuri", "-lm"]
    subprocess.run([os.environ.get("CC", "cc"), source, *flags, "-o", tmp_path / "program"], check=True)
    done = subprocess.run([tmp_path / "program", tmp_path], cwd=fixtures, stderr=subprocess.PIPE, timeout=300)
    assert done.returncode == 0, done.stderr.decode()
