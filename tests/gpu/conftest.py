"""These tests run on Mesa's lavapipe, whatever cards the machine has. bench/gpu.py checks a real one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "server"))
pytest.register_assert_rewrite("commands")

from commands import Machine  # noqa: E402

COMPILER = os.environ.get("CXX", "c++")


def build_loader(folder, source, *flags):
    target = folder / "libvulkan.so.1"
    subprocess.run([COMPILER, "-std=c++20", "-shared", "-fPIC", *flags, source, "-o", target], check=True)
    return {"LD_LIBRARY_PATH": ":".join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")]))}


@pytest.fixture(scope="session")
def software():
    """A machine with lavapipe alone."""
    drivers = ":".join(map(str, Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json")))
    machine = Machine({"VK_DRIVER_FILES": drivers, "VK_ICD_FILENAMES": drivers})
    if not drivers or "Vulkan0" not in machine.run("--list-devices")[0]:
        pytest.skip("there is no lavapipe, or suri was built without Vulkan")
    return machine


@pytest.fixture(scope="session")
def cards(software, tmp_path_factory):
    """Makes a machine with cards. The settings are those of stand_in_loader.cpp."""
    real = subprocess.check_output([COMPILER, "-print-file-name=libvulkan.so.1"], text=True).strip()
    source = Path(__file__).with_name("stand_in_loader.cpp")
    env = software.env | build_loader(tmp_path_factory.mktemp("loader"), source, f'-DREAL_LOADER="{real}"')

    def machine(count=1, **settings):
        named = {f"STAND_IN_{name.upper()}": value for name, value in settings.items()}
        return Machine(env | {"STAND_IN_CARDS": count} | named)

    return machine


@pytest.fixture
def without_vulkan(tmp_path):
    """A machine that seems to have a driver, and whose loader has no entry point."""
    (tmp_path / "empty.cpp").touch()
    return Machine(build_loader(tmp_path, tmp_path / "empty.cpp") | {"VK_DRIVER_FILES": "any"})
