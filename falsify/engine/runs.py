"""Plain runs of a suite, from which a command learns about the tests. None of them proves anything."""

from collections.abc import Collection
from dataclasses import replace

from falsify.engine.baselines import is_clean
from falsify.engine.pool import Worker
from falsify.model import Suite
from falsify.model.run import Run
from falsify.runners import registry
from falsify.scratch.tree import Contents


def baseline(worker: Worker, suite: Suite) -> Run:
    """The suite with no mutant. The rule of proof uses the same runs, so they are made only once.

    If the quickest route gives a red suite, it is tried again in a new process that runs alone.
    """
    if known := worker.engine.baselines.green(suite):
        return known
    job = replace(worker.engine.job(suite), keep_going=True)
    run = worker.baseline(replace(job, route=worker.routes(job)[0]))
    return run if is_clean(run) else worker.baseline(job, alone=True)


def unconfirmed_run(
    worker: Worker,
    suite: Suite,
    why: str,
    contents: Contents | None = None,
    only: Collection[str] | None = None,
    baseline: Run | None = None,
    warm: bool = True,
    fail_fast: bool = False,
    alone: bool = False,
) -> Run:
    """One run with `contents` laid over the tree. It goes on past test files that do not load.

    A runner that cannot choose tests ignores `only`. The time limit follows from `baseline`. `why` is for the log.
    With `fail_fast`, it may stop at the first failure that the baseline does not have.
    """
    chosen = frozenset(only) if only is not None and registry.capabilities(suite).selects_tests else None
    job = replace(worker.engine.job(suite, baseline), keep_going=True, contents=contents or {}, only=chosen)
    if baseline:
        job = replace(job, expected=tuple(baseline.collected))
    if baseline and fail_fast:
        job = replace(job, fail_fast=True, already_red=frozenset(baseline.failed))
    return worker.run(replace(job, route=worker.routes(job, warm)[0]), alone, why)
