import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).resolve().parents[2] / "scripts" / "check_layers.py"


@pytest.fixture
def faulty(tmp_path):
    """Writes the files, and gives the names of those that the check finds fault with."""

    def check(files):
        for name, line in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(line + "\n")
        done = subprocess.run([sys.executable, CHECK, tmp_path], capture_output=True, text=True, check=False)
        assert done.returncode == (1 if done.stderr else 0)
        return [line.split(":")[0] for line in done.stderr.splitlines()]

    return check


def test_the_layer_check_finds_includes_from_below_and_aside(faulty):
    files = {
        "src/base/a.h": '#include "quant/b.h"',
        "src/quant/b.h": '#include "base/a.h"',
        "src/models/c.h": '#include "backends/d.h"',
    }
    assert faulty(files) == ["src/base/a.h", "src/models/c.h"]


@pytest.mark.parametrize(
    "line",
    [
        "#include <sys/auxv.h>",
        "#include <linux/futex.h>",
        "#ifdef __linux__",
        "return getauxval(AT_HWCAP);",
        'pthread_setname_np(thread, "worker");',
        "open(folder, O_TMPFILE | O_WRONLY);",
        "return status.st_mtim.tv_sec;",
        'std::ifstream file("/proc/self/status");',
    ],
)
def test_only_base_may_know_the_system(faulty, line):
    files = dict.fromkeys(["apps/cli/a.cpp", "src/base/b.cpp", "src/engine/c.h"], line)
    assert faulty(files) == ["apps/cli/a.cpp", "src/engine/c.h"]


def test_posix_and_comments_pass_anywhere(faulty):
    lines = ["#include <sys/stat.h>", "open(folder, O_DIRECTORY);  // unlike O_TMPFILE", "status.st_mtime;"]
    assert faulty({"src/engine/a.cpp": "\n".join(lines)}) == []
