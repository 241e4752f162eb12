"""Puts the engine into the packages: its sources into the sdist, and its library into the wheel."""

import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def package_library(engine: Path, definition: str) -> None:
    if not shutil.which("cmake"):
        raise RuntimeError("building suri needs CMake 3.25 or later on the PATH")
    subprocess.run(["cmake", definition, "-P", engine / "cmake" / "PackageLibrary.cmake"], check=True)


class EngineHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        in_sdist = (root / "engine").is_dir()
        engine = root / "engine" if in_sdist else root.parents[1]
        self.scratch = tempfile.TemporaryDirectory(prefix="suri-")
        output = Path(self.scratch.name)

        if self.target_name == "sdist":
            package_library(engine, f"-DSOURCES={output}")
            build_data["force_include"][str(output)] = "engine"
            if not in_sdist:
                build_data["force_include"][str(engine / "LICENSE")] = "LICENSE"
            return

        package_library(engine, f"-DOUTPUT={output}")
        (library,) = output.glob("libsuri.*")
        if version == "editable":
            target = root / "src" / "suri" / library.name
            target.unlink(missing_ok=True)  # a running program may have the old file mapped
            shutil.copy(library, target)
        else:
            build_data["force_include"][str(library)] = f"suri/{library.name}"
        if not in_sdist:
            build_data["extra_metadata"][str(engine / "LICENSE")] = "licenses/LICENSE"
        # The library does not link to Python, so one wheel serves every version.
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
