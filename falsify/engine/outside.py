"""Checking each run for writes that were refused, so that a failure which a refusal caused is never a catch.

Every run comes through here, so this is also where the ignored files that it read become known as secrets.
"""

import errno
import os
from collections.abc import Callable
from pathlib import Path

from falsify.engine.secrets import secrets_of
from falsify.model import Suite
from falsify.model.run import Run
from falsify.probe.channel import is_within
from falsify.probe.outside import REFUSALS, Ledger, read_records
from falsify.runners.base import Job
from falsify.scratch.guard import TreeGuard

_UNKNOWN_FILE = "a file outside the temp folders"


class GuardedRuns:
    """Wraps every run of one engine. A mutant's run that fails after a refused write ends as `crashed`."""

    def __init__(self, guard: TreeGuard) -> None:
        self._guard = guard
        self._measured: set[tuple[Suite, frozenset[str] | None]] = set()
        """The suites, and the choices of their tests, that have run with no mutant."""
        self._began_allow_listed = guard.is_allow_listed
        self._restarted: set[Path] = set()

    def run(self, job: Job, home: Path, execute: Callable[[Job], Run], restart: Callable[[], None]) -> Run:
        """`execute` the job in the worker whose folder is `home`. `restart` ends the worker's servers."""
        is_allow_listed = self._guard.is_allow_listed
        if self._began_allow_listed and not is_allow_listed and home not in self._restarted:
            self._restarted.add(home)
            restart()
        was_measured = not self._measured.isdisjoint([(job.suite, None), (job.suite, job.only)])
        in_build = _take_refusals(home)
        run = execute(job)
        snapshot, footprint = self._guard.snapshot, run.footprint
        secrets_of(snapshot.project.root).add_reads(snapshot.listing, footprint.opened, footprint.outside)
        refusals = _take_refusals(home) | (in_build if run.ending == "unbuilt" else {})
        if not job.contents:
            if is_allow_listed and not was_measured and self._needs_more(run):
                self._guard.drop_allow_list()
                return self.run(job, home, execute, restart)
            self._measured.add((job.suite, job.only))
            return run
        is_denied = is_allow_listed and not run.is_green and _mentions(run, errno.EACCES)
        if (refusals or is_denied) and not was_measured:  # as when instrumented code is the first to run
            plain = Job(job.suite, job.seconds, job.route, only=job.only, keep_going=True)
            self.run(plain, home, execute, restart)
            return self.run(job, home, execute, restart)
        # A tool goes on when its housekeeping fails. If it does not, it says why.
        blamed = [
            path for path, is_housekeeping in refusals.items() if not is_housekeeping or _mentions(run, errno.EROFS)
        ]
        has_failed = not all(each.is_green for each in (run, *run.turns))
        if (blamed or is_denied) and has_failed and run.ending != "memory":
            run.ending, run.refused_write = "crashed", self._shown(blamed[0]) if blamed else _UNKNOWN_FILE
            run.problem = f"falsify refused a change to {run.refused_write}"
        return run

    def _shown(self, path: str) -> str:
        """A report would cut a path in the home folder down to its last name."""
        home = self._guard.outside.home
        is_in_project = is_within(path, str(self._guard.snapshot.project.root))
        return f"~{path.removeprefix(home)}" if path.startswith(f"{home}/") and not is_in_project else path

    def _needs_more(self, baseline: Run) -> bool:
        """Whether the allow-list may have stood in the baseline's way."""
        return not baseline.is_green or not Ledger(*self._guard.outside).is_empty


def _take_refusals(home: Path) -> dict[str, bool]:
    """Each path that a run could not change since the last call, and whether that was a tool's housekeeping."""
    refusals: dict[str, bool] = {}
    for _, (path, is_housekeeping) in read_records(str(home / REFUSALS)):
        refusals[path] = is_housekeeping and refusals.get(path, True)
    (home / REFUSALS).unlink(missing_ok=True)
    return refusals


def _mentions(run: Run, error: int) -> bool:
    """Whether a failure quotes the system's message for this error number."""
    failures = [failure for test in run.failed for failure in run.results[test].failures]
    texts = [run.problem, *(text for one in failures for text in (one.message, one.detail, one.output))]
    return any(os.strerror(error).lower() in text.lower() for text in texts)
