"""A bounded search for a mutant under which a test goes RED, for the tests that the change's mutants left green."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import chain, groupby, islice

from falsify import languages
from falsify.changes.hunks import Place, walk
from falsify.commands.prove import breaks, runs
from falsify.commands.prove.areas import Area
from falsify.commands.prove.breaks import Break
from falsify.commands.prove.judging import Judge, Judged
from falsify.commands.prove.new_tests import NewTests
from falsify.commands.prove.pieces import assigned_name
from falsify.engine.pool import Engine, Worker
from falsify.engine.progress import Progress
from falsify.languages.source import load
from falsify.model import Edit
from falsify.model.run import Failure

MOST_TRIED = {"undo": 8, "guard": 16, "stub": 8, "other": 24}
"""How many mutants of each kind one test is run under."""
_MOST_FILES = 12
_TRIPS = ("TypeError", "AttributeError", "IndexError", "KeyError", "panic: runtime error")
Lines = dict[str, set[int]]


class Search:
    """`idle` are the tests. `files` are all the area's source files."""

    def __init__(
        self, engine: Engine, area: Area, tests: NewTests, judge: Judge, files: list[str], idle: Iterable[str]
    ) -> None:
        self._engine, self._area, self._tests, self._judge, self._files = engine, area, tests, judge, files
        self._idle = set(idle)
        self._tried: Counter[tuple[str, str]] = Counter()
        self._read = cache(lambda path: engine.sources.read(path) or b"")
        functions = (hunk.place.function for each in area.code for hunk in each.hunks if not hunk.place.is_test)
        self._changed_defs = {name.rpartition(".")[2] for function in functions for name in function[-1:]}
        assert tests.suite
        self._suite = tests.suite

    def run(self, minor: list[Break], seen: set[tuple[Edit, ...]], progress: Progress) -> Iterator[Judged]:
        """Yield the mutants that were found, once they are proved. `seen` has the edits that need no second try."""
        offers = (offer for offer in self._offers(minor) if offer[0].edits not in seen and self._takers(*offer))
        second_best: list[tuple[Break, set[str]]] = []
        while self._idle and (batch := list(islice(offers, self._engine.jobs))):
            seen.update(subject.edits for subject, _ in batch)
            work = [(subject, self._takers(subject, tests)) for subject, tests in batch]
            failures = dict(runs.in_parallel(self._engine, work, self._suite, self._try))
            best = []
            for subject, tests in work:
                self._tried.update((test, subject.kind) for test in tests)
                for test in tests:
                    self._tests.tests[test].tried += 1
                failed, tripped = failures[subject, tests]
                best.append((subject, failed - tripped))
                # An operator can trip any caller, even a test that asserts nothing. A guard may be there to stop that.
                second_best += [(subject, tripped)] if subject.kind != "other" else []
            yield from self._prove(best, progress)
        yield from self._prove(second_best, progress)
        for test in sorted(self._idle):
            progress.advance(test, "never RED")

    def _prove(self, leads: list[tuple[Break, set[str]]], progress: Progress) -> Iterator[Judged]:
        """Prove as few of these mutants as turn all their tests RED. They go in order, whichever run ends first."""
        chosen, waiting = [], set(self._idle)
        for subject, tests in leads:
            if not waiting.isdisjoint(tests):
                chosen.append(subject)
                waiting -= tests
        proofs = dict(runs.in_parallel(self._engine, chosen, self._suite, partial(self._judge.settle, self._suite)))
        for judged in (proofs[subject] for subject in chosen):
            if judged.verdict == "proved" and (red := self._idle.intersection(judged.finding.row.failed)):
                self._idle -= red
                for test in sorted(red):
                    progress.advance(test, f"RED under {judged.subject.id}")
                yield judged

    def _takers(self, subject: Break, tests: Iterable[str]) -> frozenset[str]:
        """Those of the tests that are still to be run under such a mutant."""
        kind = subject.kind
        return frozenset(test for test in self._idle.intersection(tests) if self._tried[test, kind] < MOST_TRIED[kind])

    def _try(self, worker: Worker, offer: tuple[Break, frozenset[str]]) -> tuple[set[str], set[str]]:
        """The tests that fail in their own bodies in one quick run, and those of them that only trip over a value."""
        subject, tests = offer
        run = runs.glance(worker, self._suite, subject.edits, tests, f"{subject.id}: a search")
        failed, tripped = set(), set()
        for test in tests.intersection(run.failed):
            texts = [each.text for each in run.results[test].failures or [Failure()] if each.phase == "call"]
            if not all(map(self._tests.shows_nothing, texts)):
                failed.add(test)
                tripped.update([test] if all(text.startswith(_TRIPS) for text in texts) else [])
        return failed, tripped

    def _offers(self, minor: list[Break]) -> Iterator[tuple[Break, list[str]]]:
        """Mutants, the likeliest first, each with the tests that run or name its code."""
        sees_change = [test for test in self._idle if self._tests.tests[test].base != "green"]
        yield from ((subject, sees_change) for subject in minor if subject.kind == "undo")
        reach = self._reach()
        paths = list(dict.fromkeys(path for lines in reach.values() for path in lines))
        paths.sort(key=lambda path: (self._distance(path), path))

        def takers(path: str, lines: Iterable[int]) -> list[str]:
            return [test for test in sorted(self._idle) if not reach[test].get(path, set()).isdisjoint(lines)]

        def lines_in(path: str) -> set[int]:
            return {line for test in self._idle for line in reach[test].get(path, ())}

        makers: tuple[Callable[[str, set[int]], Iterable[tuple[Break, Iterable[int]]]], ...]
        makers = (self._guards, self._stubs, self._operators)
        for make in makers:
            named = {word for test in self._idle for word in self._tests.words_of(test)} | self._changed_defs
            offers: list[tuple[Break, list[str]]] = []
            for path in paths[:_MOST_FILES]:
                with suppress(languages.Stale):
                    offers += [(subject, takers(path, lines)) for subject, lines in make(path, lines_in(path))]
            # A def that changed, or that a test names, is likelier to be what it is about than the others.
            yield from sorted(offers, key=lambda offer: named.isdisjoint(offer[0].scope.split(".")))

    def _reach(self) -> dict[str, Lines]:
        """The lines that each test runs. Where they cannot be traced, those of the defs and constants that it names."""
        reach: dict[str, Lines] = {test: {} for test in self._idle}
        if python := [path for path in self._files if path.endswith(".py")]:
            why, idle = "the lines that each test runs", frozenset(self._idle)
            trace = partial(runs.survey, suite=self._suite, why=why, only=idle, trace=python)
            [run] = runs.together(self._engine, self._suite, [trace])
            for test in idle:
                for path, line in run.lines.get(test, ()):
                    reach[test].setdefault(path, set()).add(line)
        for test in (test for test in self._idle if not reach[test]):
            reach[test] = self._named_lines(self._tests.words_of(test)) or self._named_lines(self._changed_defs)
        return reach

    def _distance(self, path: str) -> tuple[bool, ...]:
        """Changed files come first, then those that the changed tests name, then their neighbours."""
        area, (folder, name) = self._area, posixpath.split(path)
        is_changed = any(each.file.path == path for each in area.code)
        is_near = any(posixpath.dirname(each.file.path) == folder for each in area.tests)
        return not is_changed, posixpath.splitext(name)[0] not in area.named_by_tests, not is_near

    def _named_lines(self, names: set[str]) -> Lines:
        found: Lines = {}
        for path in sorted(self._files, key=self._distance)[:_MOST_FILES]:
            with suppress(languages.Stale):
                source = load(path, self._read(path))
                for statement, place in walk(languages.outline(path, self._read(path)), Place(path)):
                    name = assigned_name(statement) if not place.function else statement.name.rpartition(".")[2]
                    if name in names and not place.is_test:
                        found.setdefault(path, set()).update(breaks.lines_of(source, statement))
        return found

    def _guards(self, path: str, lines: set[int]) -> Iterator[tuple[Break, Iterable[int]]]:
        data = self._read(path)
        source = load(path, data)
        for guard in (guard for guard in languages.guards(path, data) if guard.place.line in lines):
            ends = (guard.header.start, guard.header.stop) if guard.header else (1, 1)
            above, below = (len(source.indent_at(source.line_start(line))) for line in ends)
            with suppress(languages.Stale):  # a guard with a body matters only to the tests that run that
                yield breaks.deleting(source, data, guard), [ends[1] if below > above else guard.place.line]

    def _stubs(self, path: str, lines: set[int]) -> Iterator[tuple[Break, Iterable[int]]]:
        data = self._read(path)
        source, outline = load(path, data), languages.outline(path, data)
        for function, place in walk(outline, Place(path)):
            if function.kind == "function" and not place.is_test:
                body = [line for block in function.blocks for each in block for line in breaks.lines_of(source, each)]
                if not lines.isdisjoint(body) and (subject := breaks.stubbing(source, outline, function, place)):
                    yield subject, body

    def _operators(self, path: str, lines: set[int]) -> Iterator[tuple[Break, Iterable[int]]]:
        if not any(self._tried[test, "other"] < MOST_TRIED["other"] for test in self._idle):
            return
        candidates = [each for each in languages.generate(path, self._read(path), lines) if not each.is_guard]
        # One mutant of each line comes before a second of any, and one that may not end comes last.
        by_line = (enumerate(group) for _, group in groupby(candidates, key=lambda each: each.line))
        for _, candidate in sorted(chain.from_iterable(by_line), key=lambda pair: (pair[1].may_spin, pair[0])):
            yield breaks.applying(candidate), [candidate.line, candidate.start[0]]
