"""Clean Python environments, for the tests and benchmarks that install from PyPI."""

import os
import subprocess
import sys

from tests.support import CHECKOUT

REAL_QORTEX = "qortex==0.8.1"
REAL_BUILDLOG = "buildlog==0.23.0"


def uv(*arguments):
    environment = os.environ | {"UV_CACHE_DIR": str(CHECKOUT / "build/uv-cache")}
    subprocess.run(
        [sys.executable, "-m", "uv", "-q", *map(str, arguments)], env=environment, check=True
    )


def make_environment(folder, *requirements):
    """Returns its bin folder."""
    uv("venv", "--python", sys.executable, folder)
    uv("pip", "install", "--compile-bytecode", "--python", folder, *requirements)
    return folder / "bin"


def run(*command, status=0, **options):
    done = subprocess.run(
        [*map(str, command)], capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout
