"""Building with CMake, and having ctest run the tests, case by case where their framework allows."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import NamedTuple

from falsify.model.errors import FalsifyError
from falsify.model.inventory import Inventory, Omission
from falsify.model.words import code
from falsify.runners.base import Job, WorkerContext
from falsify.runners.c_sources import C_SUFFIXES, CMAKE_MANIFEST
from falsify.runners.cmake.ctest import CTest, Invocation, read_listing, write_test_file
from falsify.runners.cmake.ctest_reader import CTestReader
from falsify.runners.cmake.inventory import cmake_inventory
from falsify.runners.cmake.suites import suite_of
from falsify.runners.cmake.targets import QUERY, Targets
from falsify.runners.command.kept import KeptBuilds, digest, stamp
from falsify.runners.command.omissions import conditional_parts
from falsify.runners.command.options import option_values, without_options
from falsify.runners.command.plans import Plan, Recipe, Step, Surveys, ToolFailed
from falsify.runners.results.base import Capture, name_of
from falsify.scratch import disk

_BUILD_OPTIONS = ("-S", "-D", "--target")
_CTEST_OPTIONS = ("-R", "-E", "-L", "-LE")
# CMake reads these only when it first configures a folder.
_SETTING = re.compile(r"CC|CXX|CMAKE_\w+|\w*FLAGS|\w+_(PATH|ROOT)|CPATH")
_TESTS_OPTION = re.compile(rb"(?im)^\s*(?:cmake_dependent_)?option\s*\(\s*((?:\w+_)?(?:unit_?)?test(?:s|ing)?)\s")
_TESTS_CONDITION = re.compile(rb"(?im)^\s*if\s*\(\s*((?:\w+_)?(?:unit_?)?test(?:s|ing))\s*\)")
_NOT_FOR_US = re.compile(r"(?i)(^|_)(no|disable|skip|without|install|fuzz\w*|perf\w*|bench\w*|cuda)_")


class _Survey(NamedTuple):
    """What the baseline showed of each of ctest's tests, by its name."""

    cases: dict[str, set[str]]
    targets: dict[str, set[str]]
    """The targets that it needs. A test is absent if it may need any."""


_surveys = Surveys[_Survey]()


class CMakePlan(Plan):
    tools: tuple[str, ...] = ("cmake", "ctest", "make", "cc", "c++")

    def __init__(self, kept: KeptBuilds, context: WorkerContext, job: Job) -> None:
        super().__init__(context, job)
        self.link = kept.mirror
        self.tools += tuple(self.env[name].split()[0] for name in ("CC", "CXX") if self.env.get(name, "").strip())
        # These would change which tests run, or what is printed.
        self.env = {name: value for name, value in self.env.items() if not name.startswith(("GTEST_", "CTEST_"))}
        self._source = os.path.relpath(self.root / [".", *option_values(self.args, "-S")][-1], self.root)
        self._stable_source = kept.root / self._source
        self._folder = self._stable_source / ".falsify-build"
        self._defines = option_values(self.args, "-D")
        self._targets = option_values(self.args, "--target")
        self._filters = list(without_options([arg for arg in self.args if not re.match("-D.", arg)], _BUILD_OPTIONS))
        if unknown := list(without_options(self._filters, _CTEST_OPTIONS)):
            known = ", ".join(map(code, (*_BUILD_OPTIONS, *_CTEST_OPTIONS)))
            raise FalsifyError(
                f"A `suite` for cmake cannot have {code(unknown[0])}. It takes {known}, each with a value."
            )
        self._list = ["ctest", "--show-only=json-v1", *self._filters]
        self._tests: list[CTest] = []
        self._reported: defaultdict[str, set[str]] = defaultdict(set)
        """The cases that each of ctest's tests has reported."""

    def build(self) -> Recipe:
        defines = [
            f"-D{one}".replace(self.context.tree.mirror, self.link) for one in (*self._tests_on(), *self._defines)
        ]
        generator = ["-G", "Unix Makefiles" if self._has_make() else "Ninja", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
        setup = ["cmake", "-S", str(self._stable_source), "-B", str(self._folder), *generator, *defines]
        # CMake describes its targets only if this file is there before it configures.
        setup = ["sh", "-c", 'mkdir -p "${0%/*}" && : > "$0" && exec "$@"', str(self._folder / QUERY), *setup]
        settings = [f"{name}={value}" for name, value in sorted(self.env.items()) if _SETTING.fullmatch(name)]
        settings += [f"{path}:{stamp(path)}" for path in sorted(self.outside_inputs())]
        key = digest(repr([setup, settings]))
        return Recipe(self._build_command(self._targets), self.env, self._source, setup, C_SUFFIXES, key)

    def partial_build(self) -> tuple[str, ...]:
        survey, chosen = _surveys.of(self), self._chosen
        if not (survey and chosen and survey.targets.keys() >= chosen.keys()):
            return ()
        return self._build_command(sorted(set[str]().union(*(survey.targets[test] for test in chosen))))

    def _build_command(self, targets: list[str]) -> tuple[str, ...]:
        cores = os.cpu_count() or 1
        argv = ["cmake", "--build", str(self._folder), "--parallel", str(min(cores, 8))]
        argv += ["--target", *targets] if targets else []
        # Every worker may be building. The compiler's dependency files, which ninja would delete, name the headers.
        return (*argv, "--", "-l", str(2 * cores), *([] if self._has_make() else ["-d", "keepdepfile"]))

    def _has_make(self) -> bool:
        return bool(shutil.which("make", path=self.env.get("PATH")))

    def _tests_on(self) -> list[str]:
        """Many projects build their tests only if a variable such as `FOO_BUILD_TESTS` is on, declared or not."""
        manifest = self.context.tree.snapshot.root / self._source / CMAKE_MANIFEST
        text = manifest.read_bytes() if manifest.is_file() else b""
        options = map(os.fsdecode, _TESTS_OPTION.findall(text) or _TESTS_CONDITION.findall(text))
        return [f"{name}=ON" for name in dict.fromkeys(("BUILD_TESTING", *options)) if not _NOT_FOR_US.search(name)]

    def steps(self) -> Iterator[Step]:
        listing = Capture()
        yield (step := Step(self._list, listing, str(self._folder)))
        self._tests = self._read_listing(os.fsdecode(bytes(listing.output)))
        if not self._tests:
            step.report.problem = "ctest lists no test\nIf an option turns the tests on, put `-DNAME=ON` in `suite`."
            return
        pending = [test for test in self._tests if self._chosen is None or test.name in self._chosen]
        yield from self.restarting(partial(self._commands, pending))

    def learn(self, opened: frozenset[str] | None) -> None:
        needs: dict[str, set[str]] = {}
        if opened is not None:
            with suppress(ToolFailed):
                needs = Targets(self._folder).needed_by(self._tests, [self.root / path for path in opened])
        _surveys.keep(self, _Survey(dict(self._reported), needs))

    def suites(self) -> dict[str, tuple[str, ...]]:
        cases, targets = _surveys.of(self) or _Survey({}, {})
        named = (test.name for test in self._tests if test.is_listed and test.name in targets)
        return {case: suite_of(test, targets[test]) for test in named for case in cases.get(test, ())}

    def inventory(self) -> Inventory:
        return cmake_inventory(self, self._folder, self._read_listing(self.ask(self._list, str(self._folder))))

    def conditions(self, path: str, source: bytes) -> list[Omission]:
        return conditional_parts(path, source) if path.endswith(C_SUFFIXES) else []

    def _read_listing(self, listing: str) -> list[CTest]:
        return read_listing(listing, self._folder, may_search=not self._filters, is_partial=bool(self._targets))

    @cached_property
    def _chosen(self) -> dict[str, set[str]] | None:
        """The job's cases, by the test of ctest's that has them. None for the whole suite, or if one is not known."""
        survey, only = _surveys.of(self), self.job.only
        if only is None or survey is None:
            return None
        chosen = {test: wanted for test, cases in survey.cases.items() if (wanted := cases & (self.only or set()))}
        known = set[str]().union(*chosen.values())
        return chosen if all(test in known or name_of(test) in known for test in only) else None

    def _commands(self, pending: list[CTest], done: list[str]) -> Iterator[Step]:
        """One run of ctest for the `pending` tests. It leaves there those in which a case ended the program."""
        invocations = [invocation for test in pending for invocation in self._invocations(test)]
        if not invocations:
            return
        if any("FIXTURES_REQUIRED" in test.properties for test in pending):
            invocations += [Invocation(test) for test in self._tests if test.is_fixture and test not in pending]
        folder = self.context.tree.home / "ctest"  # a test may empty the temp folder
        disk.remove(str(folder))
        write_test_file(folder, invocations)
        reader = CTestReader(invocations, folder, self.job.statements, self._reported)
        argv = ["ctest", "--verbose", *(["--stop-on-failure"] if self.stops_at_failure else [])]
        yield Step(argv, reader, str(folder), resumable=True)
        pending[:] = reader.cut_short

    def _invocations(self, test: CTest) -> list[Invocation]:
        """How to run the cases of a test that are wanted and have no result yet."""
        survey, reported = _surveys.of(self), self._reported.get(test.name, set())
        cases = survey.cases.get(test.name, set()) if survey else set()
        wanted = (self._chosen or {}).get(test.name, cases) - reported
        if test.kind is None or (wanted == cases and not reported):
            return [Invocation(test)]
        return [Invocation(test, batch) for batch in test.kind.batches(sorted(wanted))]
