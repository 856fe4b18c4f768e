"""The one line of a failed command's output that says what went wrong."""

import re

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_ERROR = re.compile(
    r"(?i)error\b|\berr!|\b(?:fatal|failed|unknown|unrecogni[sz]ed|invalid|illegal|denied|cannot|can't"
    r"|unable|undefined|missing|required|must|no such|no matches|not)\b"
)
# Tests that ran and failed are about the code. Any other choice of tests would seem to mend them.
_TEST_VERDICT = re.compile(
    r"(?m)^[^\w\n]{0,20}(?:--- FAIL|FAILED \S+::|Tests?:? .{0,80}\d+ failed|test result: FAILED"
    r"|\d+ fail(?:ed|ing)\b)"
)
_HEAD, _TAIL = 20_000, 20_000
_FEW_LINES = 4


def error_line(output: str) -> str:
    """It is empty if the output names no error, or only tests that failed."""
    if len(output) > _HEAD + _TAIL:
        output = f"{output[:_HEAD].rpartition(chr(10))[0]}\n{output[-_TAIL:].partition(chr(10))[2]}"
    output = _COLOUR.sub("", output)
    if _TEST_VERDICT.search(output):
        return ""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    exceptions = [
        line for line in lines if re.match(r"(?:E +)?[\w.]+(?:Error|Exception)\b.*: ", line)
    ]
    errors = [
        line for line in lines if _ERROR.search(line) and not re.match("(?i).{0,5}warn", line)
    ]
    return next(iter(exceptions[-1:] or errors or (lines if len(lines) <= _FEW_LINES else [])), "")
