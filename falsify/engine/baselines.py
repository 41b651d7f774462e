"""The runs of each suite with no mutant, which all workers share."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import NamedTuple

from falsify.model import Suite
from falsify.model.receipt import Route
from falsify.model.run import Run
from falsify.proof.verdict import fails_alike
from falsify.runners import registry
from falsify.runners.base import Job


class _Key(NamedTuple):
    suite: Suite
    route: Route
    seed: int
    keep_going: bool
    alone: bool


class Baselines:
    def __init__(self) -> None:
        self._runs: dict[_Key, Run] = {}
        self._locks: dict[_Key, threading.Lock] = {}
        self._red_anyway: list[Run] = []
        """Red baselines whose failures came again in a new process, with nothing else running."""
        self._controls: dict[Hashable, Run] = {}

    def get(self, job: Job, alone: bool, run: Callable[[Job], Run]) -> Run:
        """The baseline for an unmutated job. The first to ask makes it with `run`, and the others wait."""
        key = _Key(job.suite, job.route, job.seed, job.keep_going, alone)
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._runs:
                is_second_look = alone and job.keep_going and job.route == "fresh" and not job.seed
                self._runs[key] = (is_second_look and self._confirmed_red(job, run)) or run(job)
            return self._runs[key]

    def warm_control(self, job: Job, run: Callable[[], Run]) -> Run:
        """An unmutated `swap` run of some tests. One that passed serves again, as it only shows that they can."""
        key = job.suite, job.only, job.keep_going, job.cpu_seconds
        control = self._controls.get(key) or run()
        if control.is_green:
            self._controls[key] = control
        return control

    def green(self, suite: Suite) -> Run | None:
        """One that has been made already, on any route, if there is one."""
        return next(filter(is_clean, self._made(suite)), None)

    def warm(self, job: Job) -> Run | None:
        """The `swap` baseline, if there is one and its route has turned no test red.

        It too comes from a fork that imported the project anew, so it can serve the `fork` route.
        """
        run = self._runs.get(_Key(job.suite, "swap", job.seed, job.keep_going, alone=False))
        return run if run and (is_clean(run) or any(run is each for each in self._red_anyway)) else None

    def _made(self, suite: Suite) -> list[Run]:
        return [run for key, run in list(self._runs.items()) if key.suite == suite and not key.seed]

    def _confirmed_red(self, job: Job, run: Callable[[Job], Run]) -> Run | None:
        """An earlier, red baseline, if its red tests fail alike when they are run again. The others have passed."""
        finished = (each for each in self._made(job.suite) if each.ending == "finished")
        red = next((each for each in finished if each.failed or each.broken_modules), None)
        runner = registry.capabilities(job.suite)
        if red is None or not runner.selects_tests or (red.broken_modules and not runner.runs_in_python):
            return None
        again = run(replace(job, only=frozenset([*red.failed, *red.broken_modules]), expected=tuple(red.collected)))
        if not fails_alike(red, again) or red.broken_modules.keys() != again.broken_modules.keys():
            return None
        self._red_anyway.append(red)
        return red


def is_clean(run: Run) -> bool:
    """Whether a run is green, and each of its test files loaded."""
    return run.is_green and not run.broken_modules
