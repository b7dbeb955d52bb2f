"""Runs a script against the Python files of any vLLM release, in the environment of the lab's newest one.

    python.sh 0.19.1 drive.py X.case.json    # python.sh comes here for a release that has no environment of its own

The scheduler needs none of a release's compiled code. Its wheel is downloaded once, and only the Python is kept.
"""

from __future__ import annotations

import importlib.abc
import importlib.machinery
import os
import re
import runpy
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

PLATFORMS = ("manylinux1_x86_64", *(f"manylinux_2_{glibc}_x86_64" for glibc in (24, 28, 31, 34, 35)))
# Older releases import these on the way to the scheduler, which uses none of them.
UNUSED_PACKAGES = (
    *("anthropic", "depyf", "diskcache", "gguf", "llguidance", "lmformatenforcer", "mistral_common"),
    *("openai_harmony", "outlines_core", "xgrammar"),
)


class StandIns(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Comes last among the finders, so that it answers only for a package that is not installed."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> importlib.machinery.ModuleSpec | None:
        if name.partition(".")[0] not in UNUSED_PACKAGES:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=True)

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> Any:
        return MagicMock(__path__=[])

    def exec_module(self, module: Any) -> None:
        pass


def fetch(version: str, folder: Path) -> None:
    """The folder appears only once it is whole."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        flags = ["-q", "--no-cache-dir", "--no-deps", "--only-binary=:all:", *(f"--platform={p}" for p in PLATFORMS)]
        pip = subprocess.run([sys.executable, "-I", "-m", "pip", "download", *flags, "-d", scratch, f"vllm=={version}"])
        if pip.returncode:
            sys.exit(f"vLLM {version} could not be downloaded")
        unpacked = Path(scratch, "unpacked")
        with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
            names = [name for name in wheel.namelist() if name.endswith((".py", ".jinja")) or ".dist-info/" in name]
            wheel.extractall(unpacked, names)
        if not folder.exists():  # another run may have been quicker
            unpacked.rename(folder)


def main() -> None:
    if len(sys.argv) < 3 or not re.fullmatch(r"\d+\.\d+\.\d+", sys.argv[1]):
        sys.exit("usage: python.sh MAJOR.MINOR.PATCH SCRIPT [arguments]")
    version, script = sys.argv[1:3]
    folder = Path(os.environ["NOGPU_MODEL"]).parents[1] / "releases" / version
    if not folder.exists():
        fetch(version, folder)
    sys.path[:1] = [str(Path(script).resolve().parent), str(folder)]
    sys.meta_path.append(StandIns())
    if (found := importlib.import_module("vllm").__version__) != version:
        sys.exit(f"{folder} holds vLLM {found}: delete it")
    sys.argv = sys.argv[2:]
    runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    main()
