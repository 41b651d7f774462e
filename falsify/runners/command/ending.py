"""Telling how a test process ended, from what it reported and from how it left. Every runner uses this."""

import signal
import time

from falsify.model.run import Ending, Failure, Result
from falsify.runners.command.messages import first_error, last_lines
from falsify.runners.results.base import Report
from falsify.system.process import End


def read_ending(report: Report, end: End, *, keep_going: bool, has_all: bool, may_die: bool) -> tuple[Ending, str]:
    """The ending, and the problem if it is not `finished`.

    `has_all` says that each test has its result, so that a process which lived on has not overrun. `may_die` says that
    the report accounts for a process that ended early, as when a test ended it and is counted as failed.
    """
    if end.cause == "memory":
        return "memory", ""
    if problem := report.unbuilt:
        return "unbuilt", problem if "\n" in problem else f"{problem}\n{first_error(end.output)}"
    if report.broken_modules and not keep_going:
        return "unbuilt", "`{}` does not load\n{}".format(*min(report.broken_modules.items()))
    if end.cause == "timeout" and not has_all:
        return "timeout", ""
    if end.cause == "exit" and (end.status is None or end.status < 0) and not may_die:
        return "crashed", f"the test program died ({end})\n{last_lines(end.output)}"
    if problem := report.problem or ("" if may_die else report.unfinished):
        return "crashed", problem if "\n" in problem else f"{problem}\n{last_lines(end.output)}"
    return "finished", ""


def blame_running_test(report: Report, how: str, output: str) -> None:
    """A test that ends its process with a failing status has failed. `how` is a phrase for that status."""
    if len(report.running) == 1:
        test, began = report.running.popitem()
        said = last_lines(output)
        failure = Failure(message=f"The test ended its process ({how}).\n{said}", detail=said)
        report.add(test, Result("failed", failures=(failure,), seconds=time.monotonic() - began))


def was_killed(end: End) -> bool:
    """Whether something outside the test may have ended it, as the kernel does when memory runs out."""
    return end.status in (None, -signal.SIGKILL)
