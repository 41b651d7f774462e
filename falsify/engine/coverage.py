"""Making the coverage map: a run of the suite with probes in the files, checked against the baseline."""

import logging
import threading
from collections import defaultdict, deque
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary, WeakSet

from falsify.coverage.errors import places_of_errors
from falsify.coverage.instrument import Instrumenter, ProbedFile
from falsify.coverage.log import Hits
from falsify.coverage.outcomes import Roster
from falsify.engine import runs
from falsify.engine.coverage_cache import CoverageCache, may_be_stored
from falsify.engine.pool import Engine, Worker
from falsify.model import Suite
from falsify.model.contents import Contents
from falsify.model.coverage import Coverage, FileCoverage
from falsify.model.run import Run
from falsify.model.words import some
from falsify.runners import registry
from falsify.runners.base import Job

logger = logging.getLogger(__name__)
MOST_RUNS = 8
"""How many runs one map may take, where probes in some of its files disturb the build or a test."""


class _Sample(NamedTuple):
    """A run with probes, and their log."""

    probes: Instrumenter
    run: Run
    log: bytes


class _Shared:
    """The map of one suite and one version of the tree, as far as it has been asked for."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.coverage = Coverage()
        self.files: dict[str, FileCoverage] = {}
        """All that is measured, which may be more than has been asked for."""
        self.baseline: Run | None = None
        self.early: _Sample | None = None
        """What `start_map` ran, until there is a baseline to check it against."""


_MAPS: WeakKeyDictionary[Engine, dict[object, _Shared]] = WeakKeyDictionary()
_MAY_REUSE: WeakSet[Engine] = WeakSet()


def allow_cached_maps(engine: Engine) -> None:
    """Let this engine reuse the maps of earlier commands. Without this it still stores its own."""
    _MAY_REUSE.add(engine)


def start_map(worker: Worker, suite: Suite, paths: Collection[str]) -> None:
    """Make the first run for a map of these files, while another worker makes the baseline. `coverage_of` uses it.

    It does nothing under a runner that may build first, since the baseline's build keeps all the cores busy.
    """
    engine = worker.engine
    if not paths or engine.jobs == 1 or registry.capabilities(suite).may_build_first:
        return
    shared = _shared(engine, suite, {})
    with shared.lock:
        if not (shared.baseline or (engine in _MAY_REUSE and may_be_stored(engine, paths))):
            probes = Instrumenter(worker.context.tree.home, engine.sources.read)
            probes.probe(sorted(paths), defaultdict(set))
            probes.mark_tests(engine.snapshot.listing.files())
            shared.early = _sample(worker, probes, engine.job(suite)) if probes.probed else None


def coverage_of(
    worker: Worker, suite: Suite, paths: Iterable[str], contents: Contents | None = None, baseline: Run | None = None
) -> Coverage:
    """The map of at least these files under a suite. `contents` lays other versions of files over the tree.

    All workers share it. Each call that names new files makes a run, so name them all at once. A caller that has run
    the whole suite with those `contents` may give that `baseline`, to save a run.
    """
    engine, contents = worker.engine, contents or {}
    shared = _shared(engine, suite, contents)
    with shared.lock:
        wanted, files = {*paths, *shared.coverage.files}, shared.files
        if missing := wanted - files.keys():
            shared.baseline = baseline = shared.baseline or baseline or _baseline(worker, suite, contents)
            cache = CoverageCache(engine, suite, contents, baseline)
            files |= cache.find(missing) if engine in _MAY_REUSE else {}
            if missing := missing - files.keys():
                measured = _Measurement(worker, suite, contents, baseline).of(missing, shared.early)
                cache.add(measured)
                shared.early, shared.files = None, measured | files
        if shared.baseline and wanted != shared.coverage.files.keys():
            asked = {path: file for path, file in shared.files.items() if path in wanted}
            shared.coverage = Coverage(Roster(shared.baseline).tests, asked)
        return shared.coverage


def _shared(engine: Engine, suite: Suite, contents: Contents) -> _Shared:
    return _MAPS.setdefault(engine, {}).setdefault((suite, frozenset(contents.items())), _Shared())


def _sample(worker: Worker, probes: Instrumenter, job: Job, alone: bool = False) -> _Sample:
    job = replace(job, keep_going=True, contents={**job.contents, **probes.contents})
    job = replace(job, route=worker.routes(job, warm=False)[0])
    with probes.logging() as log:
        return _Sample(probes, worker.run(job, alone, "the unmutated code, with coverage probes"), log.read_bytes())


def _baseline(worker: Worker, suite: Suite, contents: Contents) -> Run:
    if contents:
        return runs.unconfirmed_run(worker, suite, "the baseline of a coverage map", contents, warm=False)
    return runs.baseline(worker, suite)


class _Attempt(NamedTuple):
    """A run to make: the files to probe, and the tests that have yet to run undisturbed with them."""

    paths: list[str]
    tests: int
    marks_tests: bool = True


class _Measurement:
    """Runs the suite with probes. If that disturbs tests, it runs those again with fewer files, to find the cause."""

    def __init__(self, worker: Worker, suite: Suite, contents: Contents, baseline: Run) -> None:
        self._worker, self._suite, self._contents, self._baseline = worker, suite, contents, baseline
        self._roster = Roster(baseline)
        self._everyone = self._roster.mask(self._roster.tests)
        self._files: dict[str, FileCoverage] = {}
        self._avoid: defaultdict[str, set[int]] = defaultdict(set)
        """The lines at which a compiler has refused probes."""

    def of(self, paths: set[str], early: _Sample | None) -> dict[str, FileCoverage]:
        """`early` is used only if every test ended there as in the baseline, which ran beside it."""
        if self._baseline.ending != "finished" or not self._roster.ran:
            reason = (
                "the baseline ran no test" if self._baseline.ending == "finished" else "the baseline did not finish"
            )
            return dict.fromkeys(paths, FileCoverage(unknown=reason))
        if early and not self._roster.disturbed(early.run, self._everyone):
            self._take(early, self._everyone)
        attempts = deque([_Attempt(sorted(paths - self._files.keys()), self._everyone)])
        for _ in range(MOST_RUNS):
            if attempts:
                attempts += self._measure(attempts.popleft())
        return self._files

    def _measure(self, attempt: _Attempt) -> list[_Attempt]:
        """Make one run and record what it shows. Return the runs that could show more."""
        probes = Instrumenter(self._worker.context.tree.home, self._read)
        probes.probe(attempt.paths, self._avoid)
        self._files |= {path: FileCoverage(unknown=reason) for path, reason in probes.refused.items()}
        if not probes.probed:
            return []
        if attempt.marks_tests:
            probes.mark_tests([*self._worker.engine.snapshot.listing.files(), *self._contents])
        sample = _sample(self._worker, probes, self._job(attempt.tests), bool(self._baseline.footprint.resources))
        disturbed = self._take(sample, attempt.tests)
        if not disturbed or sample.run.ending == "timeout":
            return []
        return self._retries(attempt._replace(paths=list(probes.probed)), probes, sample.run, disturbed)

    def _take(self, sample: _Sample, tests: int) -> int:
        """Record what a run of these tests shows. Return those that did not end as in the baseline."""
        disturbed = self._roster.disturbed(sample.run, tests)
        if disturbed:
            logger.debug("With probes in, %s did not end as before.", some(sorted(self._roster.named(disturbed)), 3))
        hits = Hits(sample.log, self._roster.mask_of, self._roster.ran & tests)
        for path, probed in sample.probes.probed.items():
            self._record(path, probed, sample.run, hits, disturbed)
        return disturbed

    def _retries(self, attempt: _Attempt, probes: Instrumenter, run: Run, disturbed: int) -> list[_Attempt]:
        """Leave out the probes that a compiler refused, or else try the files in two groups."""
        errors = "\n".join([run.problem, run.output] if run.ending == "unbuilt" else run.broken_modules.values())
        refused = {path: _lines_named(path, errors) - self._avoid[path] for path in attempt.paths}
        if refused := {path: lines for path, lines in refused.items() if lines and not path.endswith(".py")}:
            for path, lines in refused.items():
                self._avoid[path] |= lines
                self._files[path] = FileCoverage(unknown="it does not build with probes in it")
            return [attempt._replace(tests=self._everyone)]
        if any(_lines_named(path, errors) for path in probes.contents.keys() - probes.probed.keys()):
            return [attempt._replace(marks_tests=False)]
        return [attempt._replace(paths=group, tests=disturbed) for group in _split(attempt.paths, run)]

    def _read(self, path: str) -> bytes | None:
        return self._contents[path] if path in self._contents else self._worker.engine.sources.read(path)

    def _job(self, tests: int) -> Job:
        engine, baseline = self._worker.engine, self._baseline
        is_subset = tests != self._everyone or bool(baseline.deselected)
        is_partial = is_subset and registry.capabilities(self._suite).selects_tests
        return replace(
            # A build with probes may have more to do than the baseline's had.
            max(engine.job(self._suite), engine.job(self._suite, baseline), key=lambda job: job.seconds),
            contents=self._contents,
            expected=tuple(baseline.collected),
            only=self._roster.named(tests) if is_partial else None,
        )

    def _record(self, path: str, probed: ProbedFile, run: Run, hits: Hits, disturbed: int) -> None:
        """Add a run's hits to what earlier runs showed of a file."""
        before = self._files.get(path)
        if before is None or before.unknown:
            before = FileCoverage(is_only_run=True)
        own, inherited = probed.credited(hits, before)
        is_watched = path.endswith(".py") and not (run.footprint.unseen or self._baseline.footprint.unseen)
        # The probe hears of such a read only for the files that will be mutated.
        is_watched &= path in self._worker.engine.targets
        is_read = before.is_read_as_text or path in run.read_as_text | self._baseline.read_as_text
        unknown = ""
        if run.ending != "finished" and not (before.own or before.inherited):
            unknown = f"with probes in it, {run.trouble.partition(chr(10))[0]}"
        elif path in run.loaded and not (own or inherited):
            unknown = "it was loaded, and no probe reported"
        is_only_run = before.is_only_run and is_watched and not is_read
        untracked = before.untracked | (hits.untracked & ~disturbed)
        self._files[path] = FileCoverage(
            probed.layout, own, inherited, disturbed, untracked, unknown, is_read, is_only_run
        )


def _lines_named(path: str, text: str) -> set[int]:
    return {line for line, _ in places_of_errors(path, text)}


def _split(paths: list[str], run: Run) -> list[list[str]]:
    """Two groups of files, of which the second is the more likely to have disturbed the run."""
    failures = (failure.detail for test in run.failed for failure in run.results[test].failures)
    said = "\n".join([run.problem, *run.broken_modules.values(), *failures])
    suspects = [path for path in paths if path in run.read_as_text] or [path for path in paths if path in said]
    suspects = suspects if 0 < len(suspects) < len(paths) else paths[len(paths) // 2 :]
    return [[path for path in paths if path not in suspects], suspects] if len(paths) > 1 else []
