"""Saying why a build or a test command went wrong."""

import re
from collections.abc import Sequence

from falsify.model.words import code
from falsify.system.process import End
from falsify.system.supervisor import CANNOT_START

_ERROR = re.compile(r"\berror\b|undefined reference|^(ba)?sh: .*not found$", re.IGNORECASE)


def cannot_start(role: str, argv: Sequence[str], end: End) -> str:
    """The problem, or nothing if the program did start."""
    prefix = f"cannot start {argv[0]}: "
    if end.status != CANNOT_START or not end.output.startswith(prefix):
        return ""
    reason = end.output.removeprefix(prefix).strip()
    if reason.startswith("No such file"):
        reason = "not found" if "/" in argv[0] else "not found on PATH"
    return f"the {role} program {code(argv[0])} cannot be started ({reason})"


def first_error(output: str) -> str:
    """A compiler's first complaint is the cause, and the last lines are mostly the build tool giving up."""
    lines = output.strip().splitlines()
    complaints = (number for number, line in enumerate(lines) if _ERROR.search(line.replace("-error", "")))
    start = next(complaints, max(0, len(lines) - 12))
    return "\n".join(lines[start : start + 12])


def last_lines(output: str) -> str:
    return "\n".join(output.strip().splitlines()[-12:])
