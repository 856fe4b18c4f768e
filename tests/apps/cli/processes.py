"""Commands that a test talks to while they run."""

import subprocess
from contextlib import contextmanager

from tests.support import QORTEX


@contextmanager
def start(*arguments, stdout=subprocess.PIPE):
    command = [*QORTEX, *map(str, arguments)]
    with subprocess.Popen(command, stdout=stdout, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()
