"""The tests that a change adds or alters, and what each test does with the code as it was on the base."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property

from falsify import languages
from falsify.changes.comparison import Compared
from falsify.changes.files import File
from falsify.changes.hunks import undone
from falsify.commands.prove import reads
from falsify.commands.prove.protection.alterations import Alterations
from falsify.commands.prove.protection.index import TestIndex, has_check
from falsify.commands.prove.protection.targets import Version
from falsify.commands.prove.protection.trials import Side, is_compiled
from falsify.commands.prove.protection.undone import UndoneRuns
from falsify.commands.prove.subproject import MOST_MAPPED_AHEAD, SubProject
from falsify.engine import runs
from falsify.engine.inventory import inventory_of
from falsify.engine.pool import Worker
from falsify.engine.scheduler import Scheduler
from falsify.model import Suite
from falsify.model.contents import Contents
from falsify.model.receipt import NewTest, Row
from falsify.model.run import Run
from falsify.proof import protection
from falsify.proof.protection import WithoutChange
from falsify.runners import registry

_NOT_REBUILT = WithoutChange("unknown", "What it loads could not be built from the base's code.")
_NO_RESULT = WithoutChange("unknown", "The run ended before it had a result.")


class ChangedTests:
    """One sub-project's tests. `files` are all that the change touches. Call `run_on_base`, and then `find`."""

    def __init__(self, scheduler: Scheduler, sub: SubProject, files: Sequence[File]) -> None:
        self._scheduler, self._sub, self.files = scheduler, sub, files
        engine, inventory = scheduler.engine, sub.inventory
        ids, on_base = sub.baseline.ids, {path: data for file in files for path, data in file.as_on_base.items()}
        self.now = Version(
            engine.sources, {}, ids.function_of, lambda path, line: inventory.role(path, line) == "source"
        )
        self.before = Version(engine.sources, on_base, ids.function_of)
        paths = {path for path in engine.snapshot.listing.files() if inventory.role(path) == "test"}
        paths = set(filter(languages.language_of, paths))
        paths.update(path for file in sub.tests for path in file.as_on_base)
        mixed = [each.file for each in sub.code if each.file.path in inventory.test_files or _has_tests(each)]
        self._has_tests_among_code = bool(mixed)
        before, now = (TestIndex(version.read, paths, ids) for version in (self.before, self.now))
        self.alterations = Alterations([*sub.tests, *mixed], before, now, sub.baseline)
        self.base: Side | None = None
        """The base's code with a run of its own tests, if that was needed to see what changed."""
        self.base_trouble = ""
        """Why that run did not finish, if so."""
        self._had: list[str] = []
        self._undone = UndoneRuns(sub, self._code_on_base())
        self.tests: dict[str, NewTest] = {}
        """The change's tests, by id."""

    @cached_property
    def sources(self) -> set[str]:
        """The code under test that the suite loads. What git ignores is built, and a build would undo its breaks."""
        inventory, baseline = self._sub.inventory, self._sub.baseline
        own = (path for path in inventory.sources if inventory.role(path) == "source")
        loaded = (path for path in own if reads.is_read(path, baseline) is not False)
        return {path for path in loaded if not reads.is_ignored(path, self._scheduler.engine.snapshot.listing)}

    @property
    def files_to_map(self) -> set[str]:
        """The unchanged files that the first coverage map should have too, to save a search a run."""
        is_cheap = len(self.sources) <= MOST_MAPPED_AHEAD or not self._sub.code
        return self.sources if self.alterations.has_differences and is_cheap else set()

    def run_on_base(self, worker: Worker) -> None:
        """Run the tests with the whole change undone. Run the base's own tests too, if only that shows what changed."""
        self._undone.run_some(worker, self._likely_to_differ())
        if self.alterations.needs_base() or self._may_select_others():
            self._run_former_tests(worker)

    def _likely_to_differ(self) -> Collection[str]:
        """The tests whose outcome on the base's code must be known from the start.

        Any test may see the change through changed data or helpers. And where each run needs a build step, a run of
        only some tests saves little.
        """
        sub = self._sub
        changed = {file.path for file in sub.tests}
        is_local = changed <= sub.inventory.test_files and not self._has_tests_among_code
        if sub.baseline.was_built or not (is_local and sub.framework.capabilities.selects_tests):
            return sub.baseline.results
        return {*self._tests_in(changed), *self.alterations.affected, *sub.baseline.failed}

    def _tests_in(self, changed: Collection[str]) -> list[str]:
        """The branch's tests in these changed files. An id need not name its file, as in Go."""
        baseline, unit_of = self._sub.baseline, self.alterations.now.unit_of
        homes = {test: baseline.ids.file_of(test) for test in baseline.results}
        return [
            test
            for test, home in homes.items()
            if home in changed or ((unit := unit_of(test)) and unit.path in changed)
        ]

    def run_left_out(self, is_wanted: Callable[[str], bool]) -> None:
        """Run all the tests on the base's code, if one of those that were left out there is wanted after all."""
        if any(map(is_wanted, self._undone.left_out)):
            self._scheduler.call(self._undone.run_all)

    def _code_on_base(self) -> Contents:
        """The examples in a docstring are tests, so they stay as they are now."""
        contents = dict(self._sub.code_on_base)
        for each in self._sub.code:
            if each.file.path in self.alterations.files_with_new_examples and contents.get(each.file.path):
                text = undone(each.source.text, [hunk for hunk in each.hunks if not hunk.place.is_test])
                contents[each.file.path] = text.encode(each.source.encoding, "surrogateescape")
        return contents

    def _may_select_others(self) -> bool:
        """Whether the configuration changed in a way that may leave out tests, and that is worth a run of the base."""
        framework = self._sub.framework
        names = (*framework.configuration_files, *framework.manifests, "falsify.toml")
        changed = [file for file in self.files if posixpath.basename(file.path) in names]
        if not any(map(is_compiled, self.sources)):
            return bool(changed)
        # Building the base is dear, and lines that are only added are mostly those of a new file of tests.
        loses_lines = any(set((file.before or b"").split()) - set((file.after or b"").split()) for file in changed)
        return loses_lines or bool(changed and self._sub.baseline.counts.skipped)

    def _run_former_tests(self, worker: Worker) -> None:
        """Run those of the base's tests that the change may concern, and learn the names of the others."""
        sub, contents, now = self._sub, self.before.contents, self._sub.baseline
        file_of, suite, only = now.ids.file_of, sub.suite, None
        changed = {path for file in sub.tests for path in file.as_on_base}
        places = {*changed, *map(file_of, self.alterations.affected)}
        listed = inventory_of(worker, suite, contents).tests if sub.framework.capabilities.runs_in_python else None
        if listed is not None:
            self._had = list(listed)
            only = [test for test in listed if file_of(test) in places or test not in sub.passing]
        elif narrow := self._narrow_suite(changed):
            places.update(posixpath.dirname(path) or "." for path in changed)
            suite, self._had = narrow, [test for test in now.results if file_of(test) not in places]
            if sub.framework.capabilities.names_functions and self.alterations.keeps_each_function:
                near = {*self._tests_in(changed), *self.alterations.affected}
                near.update(test for test in now.results if file_of(test) in places and test not in sub.passing)
                functions = set(map(now.ids.function_of, near))
                only = [test for test in now.results if now.ids.function_of(test) in functions]
                self._had = [test for test in now.results if now.ids.function_of(test) not in functions]
        run = Run(ids=now.ids)
        if only is None or only:
            run = runs.unconfirmed_run(worker, suite, "the base's tests", contents, only, now, warm=False)
        if run.ending == "finished":
            self.base = Side(self._scheduler, self.before, suite, run)
        else:
            self.base_trouble = run.trouble.partition("\n")[0]

    def _narrow_suite(self, changed: Collection[str]) -> Suite | None:
        """The suite of the changed files of tests as the base had them, if no other test can differ."""
        sub, file_of = self._sub, self._sub.baseline.ids.file_of
        homes = {None, *changed, *(posixpath.dirname(path) or "." for path in changed)}
        is_local = all(path in sub.inventory.test_files or self.now.read(path) is None for path in changed)
        is_local &= homes.issuperset(map(file_of, self.alterations.affected)) and all(
            map(file_of, sub.baseline.results)
        )
        reported = set(map(file_of, sub.baseline.results))  # `it.only` in one file silences the others
        silent = (
            path for path in sub.inventory.test_files if reported.isdisjoint([path, posixpath.dirname(path) or "."])
        )
        is_local &= set(silent) <= set(changed)
        had = [path for path in changed if self.before.read(path) is not None]
        if not (is_local and had) or sub.suite.args or self._may_select_others():
            return None
        return Suite(sub.framework.suite_for_files(sorted(had)), sub.suite.runner)

    def find(self) -> None:
        """Fill in `tests`."""
        baseline = self._sub.baseline
        self.alterations.compare(self.base.baseline if self.base else None, self._had)
        chosen = set(self.alterations.listed)
        self.run_left_out(chosen.__contains__)
        # An unchanged test is the change's too if it has changed colour, or sees the change through its data.
        chosen.update(test for test in baseline.failed if self._result(test).outcome == "green")
        if self.alterations.has_differences:
            chosen.update(test for test in self._sub.passing if self._result(test).outcome == "red")
        self.tests = {test: self._describe(test) for test in baseline.results if test in chosen}
        for path in (file.path for file in self._sub.tests if file.path in baseline.broken_modules):
            self.tests[path] = NewTest(id=path, base="unknown", base_cause="It does not load.", outcome="failed")

    def _result(self, test: str) -> WithoutChange:
        found = self._undone.results.get(test, _NO_RESULT)
        return _NOT_REBUILT if found.outcome == "green" and self.has_stale_build else found

    @cached_property
    def has_stale_build(self) -> bool:
        """Whether the tests load something that was built from changed code, and that cannot be built anew."""
        sub, listing = self._sub, self._scheduler.engine.snapshot.listing
        return any(reads.unbuilt_output(file.path, sub.baseline, listing) for file in sub.generated)

    def _describe(self, test: str) -> NewTest:
        outcome, on_base = self._sub.baseline.results[test].outcome, self._result(test)
        if outcome == "passed":
            adds: protection.Adds = "protection" if on_base.outcome == "red" else "unknown"
            return NewTest(id=test, base=on_base.outcome, base_cause=on_base.cause, adds=adds, finding=False)
        if outcome == "failed":  # if it passes on the base's code, the change broke it
            return NewTest(id=test, base="green" if on_base.outcome == "green" else "unknown", outcome="failed")
        return NewTest(id=test, base="unknown", outcome="skipped")

    @property
    def may_fail(self) -> frozenset[str]:
        """The tests that fail with the whole change undone.

        An old test does not count if it only shares a file with a new one that cannot load there.
        """
        known = self._undone.results.items()
        return frozenset(
            test for test, at in known if at.outcome == "red" or (at.outcome != "green" and test in self.tests)
        )

    def is_stray(self, test: str, message: str) -> bool:
        """Whether a test that fails on the base fails here with an error that it does not have there."""
        error, on_base = re.match(r"\w+Error\b", message), self._result(test)
        return bool(error and on_base.outcome == "red" and error[0] not in {*on_base.errors, "AssertionError"})

    def may_hang(self) -> bool:
        """Whether a test hangs on the base's code, or might if it could load there."""
        self.run_left_out(bool)
        return any(
            at.hangs or (at.outcome == "new-code" and test in self.tests) for test, at in self._undone.results.items()
        )

    def has_check(self, test: str) -> bool:
        return has_check(self.alterations.now.code_of(test))

    def only_crashes(self, row: Row) -> bool:
        """Whether a stub did nothing but crash tests that check nothing, and so pins nothing."""
        messages = [note.message for note in row.failures]
        return bool(messages) and all(map(protection.is_crash, messages)) and not any(map(self.has_check, row.failed))


def likely_targets(changed: Iterable[File], paths: Iterable[str]) -> set[str]:
    """The Python modules that a search may mutate. The engine must know them before it starts, to run them warm."""
    framework = registry.framework("pytest")
    if not any(framework.is_test_code(file.path) for file in changed):
        return set()
    modules = {path for path in paths if path.endswith(".py") and not framework.is_test_code(path)}
    homes = {"", "src", *(posixpath.dirname(path) for path in modules if path.endswith("/__init__.py"))}
    return {path for path in modules if posixpath.dirname(path) in homes}


def _has_tests(file: Compared) -> bool:
    """Whether a file of code has changed tests among it, or may have changed doc-tests."""
    return any(hunk.place.is_test for hunk in file.hunks) or "```" in file.source.text
