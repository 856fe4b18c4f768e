"""Makes the real buildlog serve a projection, which it does not do for a seed that it ingests."""

import json
import os
import re
from pathlib import Path
from typing import Any

import msgspec

from qortex._rulebase.database import Store
from qortex._system.files import StrPath
from qortex.interop import InteropError

_SCRIPT = Path(__file__).with_name("loader_script.py")


class Loaded(msgspec.Struct):
    """`left_out` counts the rules for particular projects, which buildlog would serve to all.

    `switched_off` counts those that a person has switched off in buildlog, which stay so.
    """

    rules: int
    retired: int
    left_out: int
    switched_off: int


def load_into_buildlog(store: Store, seed: dict[str, Any], python: StrPath | None = None) -> Loaded:
    """Put a projected seed in the real buildlog's rule table, in place of the earlier ones.

    `python` is the interpreter that buildlog is installed in. By default it is the one beside the
    `buildlog` command.
    """
    import shutil
    import subprocess

    if "covers" not in seed["metadata"]:
        raise InteropError("the graph has no rules yet; add some with `qortex rules import FILE`")
    if python is None:
        if (command := shutil.which("buildlog")) is None:
            raise InteropError("no `buildlog` command was found; give its Python with --python")
        python = Path(command).resolve().with_name("python")
    done = subprocess.run(
        [os.fspath(python), _SCRIPT],
        input=json.dumps(seed).encode(),
        capture_output=True,
        env=os.environ | {"HOME": store.root},
        check=False,
    )
    answer = re.search(rb"([0-9]+) ([0-9]+) ([0-9]+)\s*\Z", done.stdout)
    if done.returncode or not answer:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InteropError(f"{python} could not load the seed into buildlog: {cause}")
    served, retired, switched_off = map(int, answer.groups())
    return Loaded(served, retired, len(seed.get("project_rules", ())), switched_off)
