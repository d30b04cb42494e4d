"""Which toolchain `scripts/with_rust.py` chooses. The project's own is a stand-in here, so nothing is fetched."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from trees import write_tree


def tools(folder, name, rustc, programs=("cargo", "rustc", "cc", "ar")):
    write_tree(folder, {each: f"#!/bin/sh\necho {rustc if each == 'rustc' else name}\n" for each in programs})
    for path in folder.iterdir():
        path.chmod(0o755)
    return folder


@pytest.mark.parametrize(
    ("rustc", "programs", "chosen"),
    [
        ("rustc 1.95.0", "cargo rustc cc ar", "machine"),
        ("rustc 1.100.0-nightly", "cargo rustc cc ar", "machine"),
        ("rustc 1.94.1", "cargo rustc cc ar", "own"),
        ("no default toolchain", "cargo rustc cc ar", "own"),
        ("rustc 1.95.0", "cargo rustc ar", "own"),
        ("", "", "own"),
    ],
)
def test_the_machines_toolchain_is_used_only_if_it_can_build_the_kernel(tmp_path, rustc, programs, chosen):
    write_tree(tmp_path, {"kernel/Cargo.toml": 'package.rust-version = "1.95"'})
    script = shutil.copy(Path(__file__).parents[1] / "scripts/with_rust.py", write_tree(tmp_path / "scripts", {}))
    tools(tmp_path / ".toolchain/rust-1.95/bin", "own", "rustc 1.95.0")
    path = tools(tmp_path / "machine", "machine", rustc, programs.split())
    done = subprocess.run([sys.executable, script, "cargo"], env={"PATH": str(path)}, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (f"{chosen}\n", "")
