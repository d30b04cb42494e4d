"""Runs a command with a Rust toolchain and a C compiler on its PATH: `python scripts/with_rust.py cargo test`.

The machine's own are used if Rust is at least the kernel's `rust-version`. Otherwise conda-forge's build of that
version is put in `.toolchain`, once. This needs only the standard library and pip.
"""

import asyncio
import fcntl
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLCHAIN = ROOT / ".toolchain"
INSTALLER = "py-rattler==0.30.0"


def what_is_lacking(rust_version: str) -> str | None:
    """Why the machine's own tools cannot build the kernel, if they cannot."""
    for program in ("cargo", "rustc", "cc", "ar"):
        if not shutil.which(program):
            return f"{program} is not on the PATH"
    # Asked for its version, rustup would download a toolchain if it has none.
    environment = os.environ | {"RUSTUP_AUTO_INSTALL": "0"}
    reply = subprocess.run(["rustc", "--version"], capture_output=True, text=True, env=environment)
    found = re.match(r"rustc ([\d.]+)", reply.stdout)
    if not found:
        return "rustc does not run"
    if [*map(int, found[1].split("."))] < [*map(int, rust_version.split("."))]:
        return f"Rust is {found[1]}"
    return None


def install(rust_version: str, prefix: Path) -> None:
    """Puts conda-forge's Rust and its gcc in `prefix`. The last step makes `bin/cc`, which marks it as whole."""
    shutil.rmtree(prefix, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=TOOLCHAIN) as folder:
        scratch = Path(folder)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile"]
        subprocess.run([*pip, "--only-binary", ":all:", "--target", scratch / "installer", INSTALLER], check=True)
        sys.path.insert(0, str(scratch / "installer"))
        import rattler

        async def fetch() -> None:
            records = await rattler.solve(
                ["conda-forge"],
                [f"rust {rust_version}.*"],
                gateway=rattler.Gateway(cache_dir=scratch / "channel"),
                virtual_packages=rattler.VirtualPackage.detect(),
            )
            await rattler.install(records, prefix, cache_dir=scratch / "packages", show_progress=sys.stderr.isatty())

        asyncio.run(fetch())
    # conda-forge names these after its target triple, and rustc and the `cc` crate look for the plain names.
    for program in ("ar", "cc"):
        (named,) = (prefix / "bin").glob(f"*-conda-linux-gnu-{program}")
        (prefix / "bin" / program).symlink_to(named.name)


def own_toolchain(rust_version: str, lacking: str) -> Path:
    """The project's own toolchain, installed first if need be."""
    prefix = TOOLCHAIN / f"rust-{rust_version}"
    needs = f"codeloupe's kernel needs Rust {rust_version} or later and a C compiler, but {lacking}."
    if sys.platform != "linux":
        sys.exit(f"{needs} They are fetched only on Linux: install them, and try again.")
    TOOLCHAIN.mkdir(exist_ok=True)
    with open(TOOLCHAIN / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "bin/cc").exists():
            print(f"{needs}\nFetching conda-forge's into {prefix} (0.4 GB, 2 GB unpacked).", file=sys.stderr)
            try:
                install(rust_version, prefix)
            except Exception as error:  # rattler's errors share no narrower base.
                sys.exit(f"The toolchain could not be fetched: {error}\nTry again, or install Rust and a C compiler.")
    return prefix


def main(command: list[str]) -> None:
    if not command:
        sys.exit(__doc__)
    rust_version = tomllib.loads((ROOT / "kernel/Cargo.toml").read_text())["package"]["rust-version"]
    if lacking := what_is_lacking(rust_version):
        prefix = own_toolchain(rust_version, lacking)
        os.environ["PATH"] = os.pathsep.join([str(prefix / "bin"), *os.get_exec_path()])
        os.environ.setdefault("CARGO_HOME", str(TOOLCHAIN / "cargo"))
    # A module for the stable ABI needs neither an interpreter nor libpython to compile, and the PATH's may be too old.
    os.environ.update(PYO3_NO_PYTHON="1", PYO3_BUILD_EXTENSION_MODULE="1")
    os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"  # See build_backend.py.
    # Cargo uses every core, and not only the two jobs that make was given.
    os.environ.pop("MAKEFLAGS", None)
    os.environ.pop("MFLAGS", None)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])
