"""Finding the test files that could catch a mutant whose spec names none."""

import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace as with_fields
from pathlib import PurePosixPath

from msgspec.structs import replace

from falsify.engine.pool import Worker
from falsify.languages import Mutation
from falsify.model import Suite
from falsify.model.run import Run
from falsify.model.words import code
from falsify.runners import registry
from falsify.runners.base import Job

FEW_TESTS = 100
"""Up to this many, a run of them all costs about as much as guessing."""
MOST_FILES = 5


def can_search(suite: Suite) -> bool:
    """Whether the runner can tell which lines each test file runs. Any other is given all its tests."""
    return registry.framework(suite.runner) is registry.PYTEST


def likeness(test_file: str, sources: Iterable[str]) -> int:
    """2 if the test file is named after one of the sources, 1 if its path has that name in it, and otherwise 0."""
    paths = map(PurePosixPath, sources)
    names = {(path.parent.name if path.stem == "__init__" else path.stem).strip("_") for path in paths}
    if re.sub(r"^tests?_+|_tests?$", "", PurePosixPath(test_file).stem) in names:
        return 2
    return any(name in test_file for name in names)


class SuiteFinder:
    """Finds which of the project's test files reach which lines. Each is run once at most, however many mutants ask."""

    def __init__(self, suite: Suite, targets: Iterable[str], tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._ids = registry.framework(suite.runner).ids
        self._suite = replace(suite, timeout=None)  # that limit is meant for a focused suite
        self._targets = tuple(targets)
        self._lock = threading.Lock()
        self._tests: list[str] | None = None
        self._lines: defaultdict[str, set[tuple[str, int]]] = defaultdict(set)
        self._seconds = 0.0
        self.green: set[str] = set()
        self.red: set[str] = set()
        """The files that fail, or cannot be collected, with no mutant."""

    def suites(self, worker: Worker, mutation: Mutation) -> Iterator[tuple[str, ...]]:
        """Suites to try, one at least and the cheapest first. Each is worked out only when it is asked for."""
        tests = self._collect(worker)
        files = list(dict.fromkeys(map(self._file_of, tests)))
        wanted = {(site.file, line) for site in mutation.sites for line in range(site.line, site.end_line + 1)}
        reaching: list[str] = []
        for group in [_likely(worker, files, mutation), files] if len(tests) > FEW_TESTS else [files]:
            with self._lock:
                self._survey(worker, group)
                reaching = [file for file in group if not wanted.isdisjoint(self._lines[file])]
            if usable := tuple(file for file in reaching if file in self.green):
                yield usable

        # Tracing misses subprocesses, code run at import, and results that an earlier test left in a cache.
        green = tuple(file for file in files if file in self.green)
        if green and green != usable:
            noticing = self._noticing(worker, green, mutation) if len(green) > 1 else green
            if noticing:
                yield tuple(ranked(noticing, mutation)[:MOST_FILES])
            elif not usable:
                yield self._users(green, mutation) if wanted & self._lines[""] else green
        # With one of these in it the verdict is `baseline-red`, which is truer than `survived`.
        suspects = [file for file in sorted(self.red) if file in reaching or likeness(file, mutation.files) == 2]
        if suspects or not green:
            yield tuple(suspects)

    def all_tests(self, worker: Worker) -> tuple[str, ...]:
        """The top folders of all the tests, which take in new test files too. Empty if there are many tests."""
        tests = self._collect(worker)
        folders = {PurePosixPath(self._file_of(test)).parent.parts[:1] or (".",) for test in tests}
        return () if len(tests) > FEW_TESTS else (".",) if (".",) in folders else tuple(sorted(sum(folders, ())))

    def _file_of(self, test: str) -> str:
        return self._ids.file_of(test) or ""

    def _troubled(self, run: Run) -> set[str]:
        return {*map(self._file_of, [*run.failed, *run.running]), *run.broken_modules}

    def _users(self, files: Sequence[str], mutation: Mutation) -> tuple[str, ...]:
        """Enough files to show that code which runs at import went unnoticed."""
        users = [file for file in files if mutation.files.keys() <= {path for path, _ in self._lines[file]}]
        return tuple(ranked(users, mutation)[:1] or files)

    def _collect(self, worker: Worker) -> list[str]:
        """The tests that the runner finds by itself, so that none is run which the project keeps out."""
        with self._lock:
            if self._tests is None:
                run = worker.run(with_fields(self._job(worker, []), only=frozenset(), keep_going=True))
                self._tests = [test for test in run.deselected if not test.startswith("../")]
                self.red |= run.broken_modules.keys()
            return self._tests

    def _survey(self, worker: Worker, files: Sequence[str]) -> None:
        while waiting := [file for file in files if file not in self.green and file not in self.red]:
            if len(waiting) > MOST_FILES:
                self._tell(f"running {len(waiting)} test files to see which reach the code; a `suite` would save this")
            job = with_fields(self._job(worker, waiting), trace=self._targets, keep_going=True)
            run = worker.run(job, alone=True)
            self._seconds += run.seconds
            for test, lines in run.lines.items():
                self._lines[self._file_of(test)] = self._lines[self._file_of(test)] | lines  # other workers read it
            # A test that ends the process or hangs keeps the later files from running, so those go round again.
            unfinished = {self._file_of(test) for test in run.collected if test not in run.results}
            red = self._troubled(run).intersection(waiting)
            green = {self._file_of(test) for test in run.results}.intersection(waiting) - unfinished - red
            self.green |= green
            self.red |= red if red or green else set(waiting)

    def _noticing(self, worker: Worker, files: Sequence[str], mutation: Mutation) -> Sequence[str]:
        """The files in which the mutant makes anything go wrong."""
        if len(files) > MOST_FILES:
            self._tell(f"trying the mutant of {code(min(mutation.files))} on all {len(files)} green test files")
        contents = {path: change.after for path, change in mutation.files.items()}
        job = self._job(worker, files, Run(seconds=self._seconds))
        run = worker.run(with_fields(job, contents=contents), alone=True)
        return [] if run.is_green else sorted(self._troubled(run).intersection(files)) or files

    def _job(self, worker: Worker, args: Sequence[str], usual: Run | None = None) -> Job:
        return worker.engine.job(replace(self._suite, args=tuple(args)), usual)


def ranked(files: Iterable[str], mutation: Mutation) -> list[str]:
    return sorted(files, key=lambda file: -likeness(file, mutation.files))


def _likely(worker: Worker, files: Sequence[str], mutation: Mutation) -> list[str]:
    """The few files that are named after the mutated ones, or else that mention them and their defs most."""
    if named := [file for file in files if likeness(file, mutation.files) == 2]:
        parts = {part for path in mutation.files for part in path.split("/")}
        return sorted(named, key=lambda file: -len(parts.intersection(file.split("/"))))[:MOST_FILES]
    words = {PurePosixPath(path).stem.encode(errors="replace") for path in mutation.files}
    for site in mutation.sites:
        above = b"\n".join((mutation.files[site.file].before or b"").split(b"\n")[: site.line])
        words.update(re.findall(rb"\bdef (\w+)", above)[-1:], re.findall(rb"(?m)^class (\w+)", above)[-1:])

    def score(file: str) -> int:
        text = worker.engine.sources.read(file) or b""
        return likeness(file, mutation.files) + sum(word in text for word in words - {b"__init__"})

    scores = {file: score(file) for file in files}
    return sorted(filter(scores.get, files), key=lambda file: -scores[file])[:MOST_FILES]
