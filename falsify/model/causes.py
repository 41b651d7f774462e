"""Why a mutant got its verdict, as a code with its data. `explanations` puts these into words."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

CauseCode = Literal[
    # stale
    "edit-does-not-fit",
    "no-test-file",
    "no-such-test",
    "ambiguous-test",
    # baseline-red
    "baseline-overran",
    "baseline-cut-short",
    "baseline-failed",
    "baseline-status",
    "baseline-empty",
    "module-skipped",
    "test-not-run",
    # unviable
    "invalid-edit",
    "does-not-build",
    "does-not-import",
    "missing-name",
    "misfit",
    # crashed
    "disk-full",
    "no-space-error",
    "write-refused",
    "cut-short",
    "out-of-memory",
    "results-missing",
    # timeout
    "overran",
    "not-the-declared-hang",
    "red-after-hang",
    # not-loaded
    "read-by-absolute-path",
    "not-imported",
    "not-read",
    "not-built",
    "failed-unread",
    # flaky
    "runs-disagree",
    "passed-on-rerun",
    "not-restored",
    # survived
    "survived",
    "not-reached",
    "never-true",
    "unnoticed",
    "read-leftovers",
    "failure-not-counted",
    "only-status-failed",
    # wrong-test
    "no-hang",
    "other-test-failed",
    "too-few-failed",
    # extra-failures
    "too-many-failed",
    "others-failed",
    "unrelated-failed",
    "green-failed",
    "green-status",
    "test-vanished",
    # wrong-reason
    "failed-in-fixture",
    "other-error",
    "other-statement",
    # proved
    "failed-as-declared",
    "hung-as-declared",
    "green-as-declared",
    "caught",
]
Fact = str | int | float | Sequence[str]
"""A sequence holds the ids of tests."""


class Cause(NamedTuple):
    """`facts` has the values that the code's sentences name. An optional one is absent or empty."""

    code: CauseCode
    facts: Mapping[str, Fact] = {}
