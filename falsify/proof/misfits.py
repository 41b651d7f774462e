"""Failures that say nothing of behaviour: a name is not there, or a call no longer fits the function that it calls."""

import re
from collections.abc import Set

from falsify.model.run import Failure, Run
from falsify.proof.evidence import Policy
from falsify.proof.judgement import Judgement, judged

_MISSING_NAME = re.compile(
    r"(?:has no attribute|does not have the attribute|cannot import name|No module named|export named"
    r"|Cannot find (?:module|package)) ['\"]([^'\"]+)|([\w$]+)'?\)? is not (?:defined|a function|a constructor)"
)
_WRONG_CALL = re.compile(
    r"TypeError: .*(?:unexpected keyword|positional argument|required (?:keyword-only )?argument|multiple values for"
    r"|takes (?:no|exactly|at most|at least) |must have at least|expected (?:at \w+ )?\d+ argument)"
)
# `max(a, b)` without `b` is a call of the other form, which takes an iterable.
_NOT_ITERABLE = re.compile(r"TypeError: '\w+' object is not iterable")
_ONE_ARGUMENT_OF_SEVERAL = re.compile(r"\b(?:max|min)\((?:[^(),]|\([^()]*\))+,?\s*\)")


def is_misfit(failure: Failure, new_names: Set[str]) -> bool:
    """Whether a failure says only that one of `new_names` is missing, or that a call no longer fits."""
    first_line = failure.text.strip().partition("\n")[0]
    if first_line.startswith(("assert ", "AssertionError")) or "'NoneType'" in first_line:
        return False
    if missing := _MISSING_NAME.search(first_line):
        return not new_names.isdisjoint(re.findall(r"[\w$]+", missing[1] or missing[2])[-3:])
    if _NOT_ITERABLE.match(first_line):
        innermost_frame = failure.detail.rpartition('  File "')[2]
        return bool(_ONE_ARGUMENT_OF_SEVERAL.search(innermost_frame))
    return bool(_WRONG_CALL.search(first_line))


def unviable(policy: Policy, run: Run) -> Judgement | None:
    """The verdict for a run whose failures are misfits, if the policy does not count those."""
    if policy.misfits == "count":
        return None
    failures = [failure for test in run.failed for failure in run.results[test].failures[:1]]
    found = [failure for failure in failures if is_misfit(failure, policy.new_names)]
    if not found or (policy.misfits == "not-alone" and len(found) < len(run.failed)):
        return None
    return judged("unviable", "misfit", error=found[0].headline)
