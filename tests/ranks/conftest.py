"""These tests start ranks on this machine alone, over shared memory and loopback."""

import shutil
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "server"))


@pytest.fixture(autouse=True, scope="session")
def needs_open_mpi():
    if not shutil.which("mpirun"):
        pytest.skip("there is no mpirun")
