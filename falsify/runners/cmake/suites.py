"""The suites that run some of ctest's tests, and build only the targets that those need."""

import re
from collections.abc import Iterable, Sequence

from falsify.runners.command.options import option_values


def suite_of(test: str, targets: Iterable[str]) -> tuple[str, ...]:
    """The suite of one test."""
    literal = re.sub(r"[][\\^$.|?*+()]", r"\\\g<0>", test)
    return _suite(f"^{literal}$", targets)


def union(suites: Iterable[Sequence[str]]) -> tuple[str, ...]:
    """One suite for several from `suite_of`. ctest heeds only the last `-R`, so their patterns are joined."""
    args = [arg for suite in suites for arg in suite]
    return _suite("|".join(dict.fromkeys(option_values(args, "-R"))), option_values(args, "--target"))


def _suite(pattern: str, targets: Iterable[str]) -> tuple[str, ...]:
    return "-R", pattern, *(arg for target in sorted(set(targets)) for arg in ("--target", target))
