import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
sys.path += [str(HERE.parent / "server"), str(HERE.parent / "cli")]

from running import SURI  # noqa: E402


@pytest.fixture(scope="session")
def compile_c(tmp_path_factory):
    """For what stands in for functions of glibc. Sanitizers replace the same ones."""
    program = Path(SURI).read_bytes()
    if platform.libc_ver()[0] != "glibc" or b"__asan_init" in program or b"__tsan_init" in program:
        pytest.skip("it needs glibc, and a build without sanitizers")

    def build(name, *arguments):
        target = tmp_path_factory.mktemp("built") / name
        command = [os.environ.get("CC", "cc"), "-Wall", "-Werror", HERE / f"{name}.c", *arguments]
        subprocess.run([*command, "-o", target], check=True)
        return target

    return build


@pytest.fixture(scope="session")
def has_server():
    if b"  serve " not in subprocess.check_output([SURI, "--help"]):
        pytest.skip("suri was built without the server")
