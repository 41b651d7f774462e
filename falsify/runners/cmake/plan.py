"""Building with CMake, and running the programs that ctest knows of, case by case where their framework allows."""

import os
import re
import shutil
from collections.abc import Collection, Iterator
from itertools import count
from pathlib import Path

from falsify.model import Suite
from falsify.model.errors import FalsifyError
from falsify.model.words import code
from falsify.runners.base import Job, WorkerContext
from falsify.runners.cmake.programs import Program, batches, find_programs
from falsify.runners.cmake.sources import C_SUFFIXES, MANIFEST
from falsify.runners.command.kept import KeptBuilds, digest, stamp
from falsify.runners.command.options import option_values, without_options
from falsify.runners.command.plans import Plan, Recipe, Step
from falsify.runners.results.base import Capture, name_of
from falsify.runners.results.junit import JUnitReader

Surveys = dict[Suite, dict[Program, set[str]]]
"""For each suite, the tests that each of its programs had when the whole of it last ran."""
_BUILD_OPTIONS = ("-S", "-D", "--target")
_CTEST_OPTIONS = ("-R", "-E", "-L", "-LE")
# CMake reads these only when it first configures a folder.
_SETTING = re.compile(r"CC|CXX|CMAKE_\w+|\w*FLAGS|\w+_(PATH|ROOT)|CPATH")
_TESTS_OPTION = re.compile(rb"(?im)^\s*(?:cmake_dependent_)?option\s*\(\s*((?:\w+_)?(?:unit_?)?test(?:s|ing)?)\s")
_NOT_FOR_US = re.compile(r"(?i)(^|_)(no|disable|skip|without|install|fuzz\w*|perf\w*|bench\w*|cuda)_")


class CMakePlan(Plan):
    tools: tuple[str, ...] = ("cmake", "ctest", "make", "cc", "c++")

    def __init__(self, kept: KeptBuilds, surveys: Surveys, context: WorkerContext, job: Job) -> None:
        super().__init__(context, job)
        self.link, self._surveys = kept.mirror, surveys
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
        self._numbers = count()

    def build(self) -> Recipe:
        defines = [
            f"-D{one}".replace(self.context.tree.mirror, self.link) for one in (*self._tests_on(), *self._defines)
        ]
        # Unlike ninja, make leaves the compiler's dependency files in place, and they name the outside headers.
        generator = ["-G", "Unix Makefiles"] if shutil.which("make", path=self.env.get("PATH")) else ["-G", "Ninja"]
        setup = ["cmake", "-S", str(self._stable_source), "-B", str(self._folder), *generator, *defines]
        cores = str(min(os.cpu_count() or 1, 8))
        argv = ["cmake", "--build", str(self._folder), "--parallel", cores]
        argv += ["--target", *self._targets] if self._targets else []
        argv += ["--", "-l", str(2 * (os.cpu_count() or 1))]  # every worker may be building
        settings = [f"{name}={value}" for name, value in sorted(self.env.items()) if _SETTING.fullmatch(name)]
        settings += [f"{path}:{stamp(path)}" for path in sorted(self.outside_inputs())]
        return Recipe(argv, self.env, self._source, setup, C_SUFFIXES, digest(repr([setup, settings])))

    def _tests_on(self) -> list[str]:
        """Many projects build their tests only if an option such as `FOO_BUILD_TESTS` is on."""
        manifest = self.context.tree.snapshot.root / self._source / MANIFEST
        options = map(os.fsdecode, _TESTS_OPTION.findall(manifest.read_bytes()) if manifest.is_file() else ())
        return [f"{name}=ON" for name in ("BUILD_TESTING", *options) if not _NOT_FOR_US.search(name)]

    def steps(self) -> Iterator[Step]:
        survey = self._surveys.get(self.job.suite)
        if self.only is not None and survey is not None:
            for program, names in survey.items():
                yield from self._run(program, names & self.only)
            return
        listing = Capture()
        yield (step := Step(["ctest", "--show-only=json-v1", *self._filters], listing, str(self._folder)))
        try:
            programs = find_programs(listing.output, self._folder, not self._filters, bool(self._targets))
        except ValueError:
            programs = []
        if not programs:
            step.report.problem = "ctest lists no test\nIf an option turns the tests on, put `-DNAME=ON` in `suite`."
            return
        survey = {}
        for program in programs:
            survey[program] = set()
            for step in self._run(program, None):
                yield step
                survey[program].update(name for name, _ in step.report.tests)
        self._surveys[self.job.suite] = survey

    def _run(self, program: Program, names: Collection[str] | None) -> Iterator[Step]:
        """Run these cases of a program, or all, and go on with those that are left each time that one ends it."""
        if program.kind is None:
            yield from self._run_by_ctest(program.filters if names is None else sorted(names))
            return
        done: set[str] = set()
        filters = program.filters if names is None else [program.kind.filter_for(name) for name in sorted(names)]
        pending = list(batches(filters)) or ([[]] if names is None else [])
        while pending:
            results = self.context.tree.temp / f"falsify-{next(self._numbers)}.xml"
            batch = pending.pop(0)
            is_filtered = bool(batch or program.argv[1:])
            reader = program.kind.reader(results, self.job.statements, program.folder, is_filtered=is_filtered)
            argv = [*program.argv, *program.kind.arguments(batch, results)]
            yield (step := Step(argv, reader, program.folder, dict(program.env), resumable=True))
            step.report.tests = [(name, result) for name, result in step.report.tests if name not in done]
            done.update(name for name, _ in step.report.tests)
            if step.report.tests and (step.report.unfinished or (reader.status or 0) < 0):
                rest = set(map(name_of, self.job.expected) if names is None else names) - done
                pending = list(batches([program.kind.filter_for(name) for name in sorted(rest)]))

    def _run_by_ctest(self, names: Collection[str]) -> Iterator[Step]:
        for batch in batches([re.sub(r"([][^$.*+?|()\\])", r"\\\1", name) for name in names]):
            results: Path = self.context.tree.temp / f"falsify-{next(self._numbers)}.xml"
            argv = ["ctest", "-R", f"^({'|'.join(batch)})$", "--output-junit", str(results)]
            yield (step := Step(argv, JUnitReader(results.parent, results.name), str(self._folder)))
            # ctest gives each test its own name as its class.
            step.report.tests = [(name[len(name) // 2 + 1 :], result) for name, result in step.report.tests]
            step.report.hides_phases = False  # its fixtures are tests of their own
