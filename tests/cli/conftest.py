import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


class Suri:
    """The built command. The variable SURI names another binary."""

    path = os.environ.get("SURI", str(ROOT / "build" / "suri"))

    def run(self, *arguments, stdin=b"", env=None, timeout=300):
        command = [self.path, *map(str, arguments)]
        environment = {**os.environ, **(env or {})}
        return subprocess.run(
            command, input=stdin, capture_output=True, env=environment, timeout=timeout, check=False
        )

    def output(self, *arguments, **options):
        """Standard output of a call that must succeed."""
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return done.stdout.decode()

    def error(self, *arguments, **options):
        """The one-line message of a call that must fail."""
        done = self.run(*arguments, **options)
        message = done.stderr.decode()
        assert done.returncode == 1, message
        assert done.stdout == b""
        assert message.count("\n") == 1, message
        return message


@pytest.fixture(scope="session")
def suri():
    return Suri()


@pytest.fixture(scope="session")
def fixtures():
    return ROOT / "tests" / "fixtures"


@pytest.fixture(scope="session")
def launcher(suri):
    """Words that run a command within 2 GB of address space. None for a sanitizer, which needs more."""
    binary = Path(suri.path).read_bytes()
    is_sanitized = b"__asan_init" in binary or b"__tsan_init" in binary
    return [] if is_sanitized else ["sh", "-c", f'ulimit -v {2_000_000_000 // 1024}; exec "$@"', "sh"]
