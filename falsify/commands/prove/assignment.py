"""Giving each changed file to the suite that covers it, or else the reason for which no suite can judge it."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from falsify import languages
from falsify.changes.comparison import Compared, compare, compare_lines
from falsify.changes.files import File
from falsify.commands.prove import exclusions, obstacles, reads
from falsify.commands.prove.enabling import arguments_for_changed_tests
from falsify.commands.prove.platforms import why_never_imported
from falsify.commands.prove.subproject import MOST_MAPPED_AHEAD, SubProject
from falsify.engine import runs
from falsify.engine.coverage import start_map
from falsify.engine.inventory import inventory_of
from falsify.engine.scheduler import Scheduler
from falsify.languages.source import load
from falsify.model import Suite
from falsify.model.inventory import Inventory
from falsify.model.receipt import AccountEntry
from falsify.model.spec import Runner
from falsify.model.words import code
from falsify.runners import registry
from falsify.spec.project import SPECS

_UNDECODED = re.compile("[\udc80-\udcff]")
_MOST_AHEAD = 12
_NO_RUNNER = "No test runner was found for it. Name one under `[runners]` in `falsify.toml`."


class Assignment:
    """`named_suite` takes the place of all the tests of its runner."""

    def __init__(self, scheduler: Scheduler, files: Sequence[File], named_suite: Suite | None) -> None:
        self._scheduler, self._files, self._named_suite = scheduler, files, named_suite
        self._project, self._listing = scheduler.engine.project, scheduler.engine.snapshot.listing
        self._started: dict[Suite, SubProject] = {}
        self._used: dict[SubProject, None] = {}
        self.entries: list[AccountEntry] = []
        """The status of each file that has one as a whole."""

    def assign(self) -> list[SubProject]:
        """Run the suites that may cover a changed file, and sort the files by what those runs show."""
        excluded = exclusions.exclusions(self._project.root, self._files)
        # Source comes first, so that data can go with the tests of the code beside it.
        for file in sorted(self._files, key=lambda file: not self._own_suite(file)):
            if file.path.startswith(f"{SPECS}/"):
                self.entries.append(AccountEntry(file=file.path, status="test"))
            elif reason := excluded.get(file.path):
                self._exclude(file, reason)
            else:
                self._assign(file)
        return list(self._used)

    def _exclude(self, file: File, reason: str) -> None:
        self._list(file, reason)
        suite = self._own_suite(file)
        if reason == exclusions.GENERATED and suite:
            self._start(suite).generated.append(file)
        elif reason == exclusions.CONFIGURATION and (suite := self._configured_by(file)):
            self._used[self._start(suite)] = None  # it may have deselected a test

    def _assign(self, file: File) -> None:
        tried = []
        for suite in dict.fromkeys(self._candidates(file)):
            tried.append(sub := self._start(suite))
            if self._is_test(sub, file):
                sub.tests.append(file)
                self.entries.append(AccountEntry(file=file.path, status="test"))
                self._used[sub] = None
                return
            is_used = reads.is_read(file.origin or file.path, sub.baseline) or reads.is_read(file.path, sub.baseline)
            if is_used and sub.inventory.role(file.path) != "left-out" and not obstacles.why_unusable(sub.baseline):
                self._add_code(sub, file)
                return
        if tried:
            self._add_unread(tried, file)
        else:
            is_code = exclusions.is_program(file)
            self._list(file, _NO_RUNNER if is_code else "No test reads it.", blocking=is_code)

    def _add_unread(self, tried: list[SubProject], file: File) -> None:
        """Place a file that no suite was seen to read."""
        sub, path = tried[0], file.path
        is_own = (own := self._own_suite(file)) is not None and self._started.get(own) is sub
        if omission := sub.inventory.omission(path):
            self._list(file, obstacles.not_built(omission))
        elif is_own and sub.inventory.role(path) == "untested":
            self._list(file, obstacles.UNTESTED)
        elif cause := obstacles.why_unusable(sub.baseline):
            # One language of several may just have no tests.
            is_untested = obstacles.has_no_tests(sub.baseline) and any(each.passing for each in self._started.values())
            could_be_judged = not obstacles.has_no_tests(sub.baseline) or exclusions.is_program(file)
            self._list(file, cause, blocking=could_be_judged and not is_untested)
        elif is_own and (reason := why_never_imported(path, sub, self._scheduler.engine.sources)):
            self._list(file, reason)
        elif (is_own and languages.language_of(path)) or file.after is None:
            self._add_code(sub, file, is_loaded=reads.is_read(path, sub.baseline) is not False)
        elif (built := self._built_from(tried, file)) and exclusions.is_program(file):
            cause = f"The tests load {code(built)}, which falsify cannot build anew from it."
            self._list(
                file, f"{cause} Name a runner with a `build` under `[runners]` in `falsify.toml`.", blocking=True
            )
            sub.generated.append(file)
        elif self._has_tests_of_its_own(file) and exclusions.is_program(file):
            self._list(file, _NO_RUNNER, blocking=True)
        elif reads.is_read(path, sub.baseline) is None:
            self._add_code(sub, file)
        else:
            self._list(file, "No test reads it.")

    def _add_code(self, sub: SubProject, file: File, is_loaded: bool = True) -> None:
        if compared := self._compared(file):
            sub.code.append(compared)
            sub.unloaded.update([] if is_loaded else [file.path])
            self._used[sub] = None

    def _compared(self, file: File) -> Compared | None:
        if any(b"\0" in (data or b"") for data in (file.before, file.after)):
            self._list(file, "It is a binary file.")
            return None
        try:
            if any(_UNDECODED.search(load(file.path, data or b"").text) for data in (file.before, file.after)):
                self._list(file, "It is not valid UTF-8, so no edit can quote it.", exclusions.is_program(file))
                return None
            compare(file._replace(before=None))
        except languages.Stale as error:
            self._list(file, f"{error.cause} {error.fix}".strip(), blocking=True)
            return None
        try:
            return compare(file)
        except languages.Stale:  # the base's version does not parse
            return compare_lines(file)

    def _list(self, file: File, reason: str, blocking: bool = False) -> None:
        self.entries.append(AccountEntry(file=file.path, status="not-judged", reason=reason, blocking=blocking))

    def _candidates(self, file: File) -> Iterator[Suite]:
        """The suites that may read a file, the likeliest first."""
        yield from filter(None, [self._own_suite(file)])
        yield from (Suite((), runner) for runner in self._project.config.runners.values())
        yield from [sub.suite for sub in self._used]
        if not self._own_suite(file) and (runner := registry.find(self._project, file.path)):
            yield self._whole_suite(runner, file.path)

    def _own_suite(self, file: File) -> Suite | None:
        """The suite of the built-in runner for a source file's language."""
        runner = registry.detect(self._project, file.path)
        is_its_language = runner and file.path.endswith(registry.framework(runner).suffixes)
        return self._whole_suite(runner, file.path) if runner and is_its_language else None

    def _configured_by(self, file: File) -> Suite | None:
        runner = registry.find(self._project, file.path)
        is_its_own = runner and posixpath.basename(file.path) in registry.framework(runner).configuration_files
        return self._whole_suite(runner, file.path) if runner and is_its_own else None

    def _whole_suite(self, runner: Runner, path: str) -> Suite:
        if self._named_suite and self._named_suite.runner == runner:
            return self._named_suite
        suite = Suite(registry.framework(runner).whole_suite(self._project.root, path), runner)
        return next((known for known, sub in self._started.items() if _covers(sub, suite)), suite)

    def _start(self, suite: Suite, may_widen: bool = True) -> SubProject:
        """Run a suite and take its inventory. It is widened by any feature or tag that the changed tests need."""
        if suite not in self._started:
            baseline = self._scheduler.each([suite], runs.baseline)  # it starts now, beside the inventory
            inventory = self._scheduler.call(partial(inventory_of, suite=suite))
            self._scheduler.each([suite], partial(start_map, paths=self._likely_mapped(inventory)))
            self._parse_ahead(inventory)
            self._started[suite] = SubProject(suite, inventory, dict(baseline)[suite])
            may_widen = may_widen and suite != self._named_suite
            if may_widen and (args := arguments_for_changed_tests(inventory, self._files)):
                wider = self._start(Suite((*args, *suite.args), suite.runner), may_widen=False)
                if wider.baseline.is_green:  # otherwise it needs more than this machine has, and the report names it
                    self._started[suite] = wider
        return self._started[suite]

    def _likely_mapped(self, inventory: Inventory) -> set[str]:
        """The changed code; and if tests have changed too, all the code, where there is little."""
        code = {path for path in inventory.sources if inventory.role(path) == "source"}
        changed = {file.path for file in self._files if file.after}
        has_tests = any(inventory.role(file.path) == "test" for file in self._files)
        return code if has_tests and len(code) <= MOST_MAPPED_AHEAD else code & changed

    def _parse_ahead(self, inventory: Inventory) -> None:
        """Use the wait for the baseline to outline the changed modules. The outlines are cached."""
        modules = [file for file in self._files if file.path.endswith(".py") and file.path in inventory.sources]
        for file in [file for file in modules if inventory.role(file.path) in ("source", "test")][:_MOST_AHEAD]:
            for data in filter(None, (file.before, file.after)):
                with suppress(languages.Stale):
                    languages.outline(file.path, data)

    def _is_test(self, sub: SubProject, file: File) -> bool:
        if file.after is None:  # only the base's inventory knows a file that is gone
            contents = {path: data for each in self._files for path, data in each.as_on_base.items()}
            inventory = self._scheduler.call(partial(inventory_of, suite=sub.suite, contents=contents))
            return inventory.role(file.path) == "test"
        return sub.inventory.role(file.path) == "test" or reads.is_snapshot(file.path, sub.inventory)

    def _built_from(self, tried: list[SubProject], file: File) -> str | None:
        return next(filter(None, (reads.unbuilt_output(file.path, sub.baseline, self._listing) for sub in tried)), None)

    def _has_tests_of_its_own(self, file: File) -> bool:
        """Whether the project seems to have tests in a file's language, which no runner here runs."""
        suffix = posixpath.splitext(file.path)[1]
        named = (path for path in self._listing.files() if path.endswith(suffix) and "node_modules/" not in path)
        is_script = suffix in ("", ".sh", ".bash")  # such a test is usually a wrapper of another runner
        return not is_script and any(re.search(r"(?i:(\b|_)(test|spec)s?(\b|_))|[a-z]Test", path) for path in named)


def _covers(sub: SubProject, suite: Suite) -> bool:
    """Whether a sub-project runs the tests in each of a suite's folders, as a workspace's root does its members'."""
    if sub.suite.runner != suite.runner or not sub.framework.suite_is_paths:
        return False
    if not suite.args:
        return "." in sub.suite.args
    folders = (f"{arg}/" for arg in suite.args if arg not in sub.suite.args)
    return all(any(test.startswith(folder) for test in sub.inventory.test_files) for folder in folders)
