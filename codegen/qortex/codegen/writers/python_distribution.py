"""What a Python distribution holds beside its types: its metadata, and the code that it runs."""

from importlib.resources import files

from qortex.codegen.settings import OutputSettings
from qortex.codegen.writers import NOTICE

_SOURCE = "qortex._codec"
_HEADER = f"""# {NOTICE}
# This code handles JSON values of any type, whose items strict pyright calls unknown.
# pyright: reportUnknownArgumentType=false, reportUnknownLambdaType=false
# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false
"""


def codec() -> dict[str, str]:
    """The runtime's own JSON code, with imports that work wherever it is put."""
    modules = {
        each.name: each.read_text(encoding="utf-8")
        for each in files(_SOURCE).iterdir()
        if each.name.endswith(".py")
    }
    return {
        f"_codec/{name}": _HEADER
        + text.replace(f"from {_SOURCE}.", "from .").replace(f"from {_SOURCE} ", "from . ")
        for name, text in sorted(modules.items())
    }


def pyproject(settings: OutputSettings) -> str:
    package = settings.python_package
    name = settings.python_distribution or package.replace(".", "-").replace("_", "-")
    return f"""# {NOTICE}
[build-system]
requires = ["hatchling>=1.27"]
build-backend = "hatchling.build"

[project]
name = "{name}"
version = "{settings.version}"
requires-python = ">=3.11"
classifiers = ["Typing :: Typed"]
dependencies = ["jiter>=0.21", "jsonschema-rs>=0.68", "msgspec>=0.23"]

[tool.hatch.build]
only-include = ["{package.replace(".", "/")}"]
# Generated code is often left out of git, and must be in the package all the same.
ignore-vcs = true
"""
