import re

import pytest
from click.testing import CliRunner

from qortex.cli import qortex
from tests.support import CHECKOUT


def help_of(*words):
    result = CliRunner().invoke(qortex, [*words, "--help"])
    assert result.exit_code == 0, result.output
    return result.output


def test_help_groups_the_commands_by_the_readers_of_the_readme():
    readers = re.findall(r"^## (If you .*)", (CHECKOUT / "README.md").read_text(), re.MULTILINE)
    first = re.findall(r"^(If you .*):\n  (\w+)", help_of(), re.MULTILINE)
    assert first == list(zip(readers, ["codegen", "interop", "init"], strict=True))


@pytest.mark.parametrize("name", ["scan", "report"])
def test_shortcut_is_the_command_under_buildlog(name):
    _usage, text = help_of(name).split("\n", 1)
    assert text == help_of("buildlog", name).split("\n", 1)[1]
