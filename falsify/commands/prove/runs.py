"""The plain runs that `prove` makes to learn about the tests. None of them proves anything."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from falsify import languages
from falsify.engine.pool import Engine, Worker
from falsify.model import Edit, Mutant, Suite
from falsify.model.run import Run
from falsify.runners.base import time_limit
from falsify.scratch.tree import Contents

T = TypeVar("T")
R = TypeVar("R")


def in_parallel(
    engine: Engine, items: Sequence[T], suite: Suite, work: Callable[[Worker, T], R]
) -> Iterator[tuple[T, R]]:
    """Have the workers do `work` for each item, and yield the results as they come."""
    by_ticket = {Mutant(str(number), "", (), suite=suite): item for number, item in enumerate(items)}
    for ticket, result in engine.each(list(by_ticket), lambda worker, ticket: work(worker, by_ticket[ticket])):
        yield by_ticket[ticket], result


def together(engine: Engine, suite: Suite, steps: Sequence[Callable[[Worker], R]]) -> list[R]:
    """Have the workers do these steps at the same time, and return their results in order."""
    results = dict(in_parallel(engine, range(len(steps)), suite, lambda worker, at: steps[at](worker)))
    return [results[at] for at in range(len(steps))]


def baseline(worker: Worker, suite: Suite) -> Run:
    """The suite with no mutant. These are the runs that the rule of proof shares, so they cost nothing more."""
    run = quick_baseline(worker, suite)
    if run.is_green and not run.broken_modules:
        return run
    return worker.baseline(replace(worker.engine.job(suite), keep_going=True), alone=True)


def quick_baseline(worker: Worker, suite: Suite) -> Run:
    """As `baseline`, by the quickest route. A test may be red only because of that route."""
    job = replace(worker.engine.job(suite), keep_going=True)
    return worker.baseline(replace(job, route=worker.routes(job)[0]))


def get_ready(worker: Worker, suite: Suite) -> None:
    """Do the start-up that this worker's first run of the suite would wait for."""
    worker.routes(replace(worker.engine.job(suite), keep_going=True))


def survey(
    worker: Worker,
    suite: Suite,
    why: str,
    contents: Contents | None = None,
    only: frozenset[str] | None = None,
    usual: Run | None = None,
    trace: Sequence[str] = (),
    warm: bool = False,
) -> Run:
    """One run that goes on past files that do not load. `usual` is a run from which its time limit follows."""
    engine = worker.engine
    job = replace(engine.job(suite), keep_going=True, contents=contents or {}, only=only, trace=tuple(trace))
    if usual:
        seconds = time_limit(suite, engine.project.config, usual.seconds + usual.startup_seconds)
        job = replace(job, seconds=seconds, expected=tuple(usual.collected))
    return worker.run(replace(job, route=worker.routes(job, warm)[0]), why=why)


def glance(worker: Worker, suite: Suite, changes: Sequence[Edit], tests: frozenset[str], why: str) -> Run:
    """Some tests under a mutant, by the quickest route. The run is empty if the mutant plainly cannot run."""
    try:
        mutation = languages.resolve(changes, worker.engine.sources)
    except (languages.Stale, languages.BadSnippet):
        return Run()
    contents = {path: change.after for path, change in mutation.files.items()}
    only = tests if worker.runner(suite).can_select else None
    return Run() if mutation.defect else survey(worker, suite, why, contents, only, baseline(worker, suite), warm=True)
