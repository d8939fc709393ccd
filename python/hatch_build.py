"""Builds a wheel's contents with make: the package, and under it all that `make install` has."""

import os
import pathlib
import subprocess
import sys
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# It finds the command without importing the package, which would import pandas.
LAUNCHER = """#!python
import importlib.util, os, signal, sys

for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(ignored, signal.SIG_DFL)
package = os.path.dirname(importlib.util.find_spec("gpusched").origin)
command = os.path.join(package, "prefix", "bin", {name!r})
os.execv(command, [command, *sys.argv[1:]])
"""


class MakeHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("there is no editable install; `make python` builds the package")
        # scripts/wheel sets these two, with the compiler and the libraries to bundle.
        platform = os.environ.get("WHEEL_PLATFORM")
        build = os.environ.get("WHEEL_BUILD", "build/pip")
        if not platform:
            subprocess.run(["scripts/fetch-libraries"], cwd=self.root, check=True)
        settings = [f"BUILD={build}", f"BIN={build}/bin", f"PYTHON={sys.executable}"]
        jobs = f"-j{len(os.sched_getaffinity(0))}"
        make = ["make", "-s", jobs, "python", "MPICC=false", "NVCC=false", "LDFLAGS=-s", *settings]
        subprocess.run(make, cwd=self.root, check=True)

        package = pathlib.Path(self.root, build, "python", "gpusched")
        build_data["force_include"][str(package)] = "gpusched"
        for page in sorted(package.glob("prefix/share/man/*/*")):
            build_data["shared_data"][str(page)] = str(page.relative_to(package / "prefix"))
        launchers = package.with_name("launchers")
        launchers.mkdir(exist_ok=True)
        for command in sorted((package / "prefix" / "bin").iterdir()):
            launcher = launchers / command.name
            launcher.write_text(LAUNCHER.format(name=command.name))
            launcher.chmod(0o755)
            build_data["shared_scripts"][str(launcher)] = command.name
        platform = platform or sysconfig.get_platform().replace("-", "_")
        build_data.update(pure_python=False, tag=f"cp310-abi3-{platform}")
