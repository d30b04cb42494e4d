"""maturin's build backend, kept from downloading Rust: where cargo is missing, `pip install` says so and stops."""

import os

from maturin import *  # noqa: F403

os.environ.setdefault("MATURIN_NO_INSTALL_RUST", "1")
os.environ.setdefault("MATURIN_NO_MISSING_BUILD_BACKEND_WARNING", "1")
