import subprocess
import sys
from pathlib import Path

CHECK = Path(__file__).resolve().parents[2] / "scripts" / "check_layers.py"


def test_the_layer_check_finds_includes_from_below_and_aside(tmp_path):
    for name, included in {
        "base/a.h": "quant/b.h",
        "quant/b.h": "base/a.h",
        "models/c.h": "backends/d.h",
    }.items():
        (tmp_path / "src" / name).parent.mkdir(parents=True)
        (tmp_path / "src" / name).write_text(f'#include "{included}"\n')
    done = subprocess.run([sys.executable, CHECK, tmp_path], capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert [line.split(":")[0] for line in done.stderr.splitlines()] == ["src/base/a.h", "src/models/c.h"]
