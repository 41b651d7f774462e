"""Whether a test failed in the same way twice. Its message may hold a time, an address or a temp path."""

import re

from falsify.model.run import Failure, Result

_VALUES = re.compile(r"""'[^']*'|"[^"]*"|\S*[\d/]\S*""")
_LINE_NUMBER = re.compile(r'(?:", line |\.\w+:)(\d+)')


def is_same_failure(one: Result, other: Result) -> bool:
    """Whether they have a failure of the same type, and in the same words or else at the same lines."""
    if not (one.failures and other.failures):
        return True  # the runner says only that it failed
    return any(_is_same(first, second) for first in one.failures for second in other.failures)


def _is_same(one: Failure, other: Failure) -> bool:
    if (one.phase, one.kind) != (other.phase, other.kind):
        return False
    if one.kind == "RecursionError":  # where the stack runs out depends on how deep the test was called
        return True
    lines = _LINE_NUMBER.findall(one.detail)
    has_same_lines = bool(lines) and lines == _LINE_NUMBER.findall(other.detail)
    return has_same_lines or _VALUES.sub("", one.headline).split() == _VALUES.sub("", other.headline).split()
