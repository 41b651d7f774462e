"""Finding the tests that could catch a mutant whose spec names none.

A *place* is one argument of a suite that selects tests: a test file, or under Go a package.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from falsify import languages
from falsify.engine import runs
from falsify.engine.coverage import coverage_of
from falsify.engine.inventory import inventory_of
from falsify.engine.pool import Worker
from falsify.model import Mutant, Suite
from falsify.model.coverage import Coverage
from falsify.model.run import Run
from falsify.model.words import code
from falsify.runners import registry
from falsify.runners.framework import Framework

FEW_TESTS = 100
"""Up to this many, a run of them all costs about as much as guessing."""
MOST_FILES = 5
Places = tuple[str, ...]


class _PlacesRun(NamedTuple):
    """What some places do with no mutant. The `red` ones fail, or cannot be collected."""

    green: Places
    red: Places
    baseline: Run
    coverage: Coverage


class SuiteFinder:
    """Asks the coverage map which places reach an edit. The runs for that are shared by all the mutants."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._red: dict[Suite, Places] = {}

    def suites(self, worker: Worker, mutant: Mutant) -> Iterator[Places]:
        """Yield at least one suite to try, the cheapest first. Each is worked out only when it is asked for.

        The coverage map decides. In a large project, names only choose which test files are mapped first.
        """
        whole, framework = _whole_suite(worker, mutant), registry.framework(mutant.suite.runner)
        mutation = _resolved(worker, mutant)
        files = sorted(inventory_of(worker, whole).test_files) if mutation else []
        places = framework.suite_for_files(files)
        if mutation is None or len(places) < 2:
            yield places or whole.args
            return
        first = (
            framework.suite_for_files(_files_to_measure_first(worker, files, mutation))
            if _has_many_tests(worker, whole)
            else ()
        )
        for group in filter(None, dict.fromkeys([first, places])):
            found = self._measure(worker, whole, group)
            running = _places_running(framework, found.coverage, _edited_lines(mutation))
            if usable := tuple(place for place in found.green if place in running):
                yield usable
        self._red[whole] = found.red

        # Other tests may see the edit through code that ran at import, a cached result, or a file with no probes.
        if found.green != usable:
            if noticing := self._places_that_fail(worker, whole, found, mutation):
                yield tuple(sorted(ranked(noticing, mutation.files)[:MOST_FILES]))
            elif not usable:
                yield _places_using_the_file(framework, found, mutation)
        # With one of these in it the verdict is `baseline-red`, which is truer than `survived`.
        suspects = tuple(place for place in found.red if place in running or _name_match(place, mutation.files) == 2)
        if suspects or not found.green:
            yield suspects or whole.args

    def red_places(self, worker: Worker, mutant: Mutant) -> Places:
        """The places that a search of all the tests had to leave out, for failing with no mutant."""
        return self._red.get(_whole_suite(worker, mutant), ())

    def all_tests(self, worker: Worker, mutant: Mutant) -> Places:
        """The top folders of the test files, which take in new ones too. Empty if there are many tests."""
        whole, framework = _whole_suite(worker, mutant), registry.framework(mutant.suite.runner)
        files = inventory_of(worker, whole).test_files
        if set(framework.suite_for_files(files)) != files or _has_many_tests(worker, whole):
            return ()
        return whole.args or top_folders(files)

    def _measure(self, worker: Worker, whole: Suite, places: Places) -> _PlacesRun:
        """Run these places with no mutant, and make their coverage map."""
        if len(places) > MOST_FILES:
            self._tell(f"running {len(places)} test files to see which reach the code; a `suite` would save this")
        framework, suite = registry.framework(whole.runner), replace(whole, args=places)
        run = runs.baseline(worker, suite)
        # A test that hangs or ends the process keeps the later ones from running, so they go again without it.
        while run.ending != "finished" and set() < (stuck := _failing_places(framework, run)) < set(suite.args):
            suite = replace(suite, args=tuple(place for place in suite.args if place not in stuck))
            run = runs.baseline(worker, suite)
        green = (
            set(framework.suite_for(run.results)) - _failing_places(framework, run) if run.ending == "finished" else ()
        )
        red = _failing_places(framework, run).union(set(places).difference(suite.args))
        return _PlacesRun(
            tuple(place for place in places if place in green),
            tuple(place for place in places if place in red),
            run,
            coverage_of(worker, suite, worker.engine.targets),
        )

    def _places_that_fail(
        self, worker: Worker, whole: Suite, found: _PlacesRun, mutation: languages.Mutation
    ) -> Places:
        """Run the mutant once on all the green places, and return those in which anything goes wrong."""
        if len(found.green) < 2:
            return found.green
        if len(found.green) > MOST_FILES:
            self._tell(f"trying the mutant of {code(min(mutation.files))} on all {len(found.green)} green test files")
        contents = {path: change.after for path, change in mutation.files.items()}
        suite = replace(whole, args=found.green)
        timing = Run(seconds=found.baseline.seconds, startup_seconds=found.baseline.startup_seconds)
        run = runs.unconfirmed_run(worker, suite, "a search for tests", contents, baseline=timing, warm=False)
        failing = _failing_places(registry.framework(whole.runner), run)
        if run.is_green and not failing:
            return ()
        return tuple(place for place in found.green if place in failing) or found.green


def ranked(places: Iterable[str], sources: Collection[str]) -> list[str]:
    """The places, with those that are named after one of the source files first."""
    return sorted(places, key=lambda place: -_name_match(place, sources))


def top_folders(files: Iterable[str]) -> Places:
    """The top-level folders that hold these files, or `.` if one of the files is in the root."""
    folders = {file.partition("/")[0] if "/" in file else "." for file in files}
    return (".",) if "." in folders else tuple(sorted(folders))


def _whole_suite(worker: Worker, mutant: Mutant) -> Suite:
    """All the tests around the mutant's file. Its time limit is meant for a focused suite, and so is dropped."""
    args = registry.default_suite(worker.engine.project, mutant.suite.runner, (), mutant.edits[0].file)
    return replace(mutant.suite, args=args, timeout=None)


def _has_many_tests(worker: Worker, whole: Suite) -> bool:
    inventory = inventory_of(worker, whole)
    return len(inventory.test_files) > MOST_FILES if inventory.tests is None else len(inventory.tests) > FEW_TESTS


def _resolved(worker: Worker, mutant: Mutant) -> languages.Mutation | None:
    try:
        return languages.resolve(mutant.edits, worker.engine.sources)
    except languages.Stale:
        return None


def _failing_places(framework: Framework, run: Run) -> set[str]:
    """The places with a test that failed or never ended, or that could not be collected."""
    return {*framework.suite_for([*run.failed, *run.running]), *framework.suite_for_files(run.broken_modules)}


def _edited_lines(mutation: languages.Mutation) -> list[tuple[str, range]]:
    return [(site.file, range(site.line, site.end_line + 1)) for site in mutation.sites]


def _places_running(framework: Framework, coverage: Coverage, lines: Iterable[tuple[str, range]]) -> Places:
    return framework.suite_for(test for path, numbers in lines for test in coverage.tests_running(path, numbers))


def _places_using_the_file(framework: Framework, found: _PlacesRun, mutation: languages.Mutation) -> Places:
    """Enough places to show that an edit which no test runs went unnoticed: one that uses its file, or else all."""
    lines = [(path, range(1, (before or b"").count(b"\n") + 2)) for path, (before, _) in mutation.files.items()]
    users = set(found.green).intersection(*(_places_running(framework, found.coverage, [each]) for each in lines))
    return tuple(ranked(sorted(users), mutation.files)[:1]) or found.green


def _name_match(place: str, sources: Iterable[str]) -> int:
    """2 if the place is named after one of the sources, 1 if its path has that name in it, and otherwise 0."""
    paths = map(PurePosixPath, sources)
    names = {(path.parent.name if path.stem == "__init__" else path.stem).strip("_") for path in paths}
    if re.sub(r"^tests?_+|[_.](tests?|spec)$", "", PurePosixPath(place).stem) in names:
        return 2
    return any(name in place for name in names)


def _files_to_measure_first(worker: Worker, files: Sequence[str], mutation: languages.Mutation) -> list[str]:
    """The few test files that are named after the mutated ones, or else that mention them and their defs most."""
    if named := [file for file in files if _name_match(file, mutation.files) == 2]:
        parts = {part for path in mutation.files for part in path.split("/")}
        return sorted(named, key=lambda file: -len(parts.intersection(file.split("/"))))[:MOST_FILES]
    names = {PurePosixPath(path).stem for path in mutation.files}
    for site in mutation.sites:
        scope = languages.scope_at(site.file, mutation.files[site.file].before or b"", site.line)
        names.update(scope.split(".") if scope else ())

    def score(file: str) -> int:
        text = languages.decode(file, worker.engine.sources.read(file) or b"")
        return _name_match(file, mutation.files) + sum(name in text for name in names - {"__init__"})

    scores = {file: score(file) for file in files}
    return sorted(filter(scores.get, files), key=lambda file: -scores[file])[:MOST_FILES]
