"""The commands with which cargo builds and tests inside one scratch tree."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from falsify.model.inventory import Inventory, Omission
from falsify.model.run import Result
from falsify.runners.base import Job, WorkerContext
from falsify.runners.cargo.ids import printed_name
from falsify.runners.cargo.inventory import cargo_inventory
from falsify.runners.cargo.libtest import LibtestReader
from falsify.runners.cargo.metadata import read_workspace
from falsify.runners.cargo.target import MANIFEST, is_workspace, own_target, settings_files
from falsify.runners.command.kept import KeptBuilds
from falsify.runners.command.omissions import conditional_parts
from falsify.runners.command.options import option_values, without_options
from falsify.runners.command.plans import Plan, Recipe, Step, Surveys, ToolFailed
from falsify.runners.command.statements import statement_at

_SETTINGS = {
    "CARGO_TERM_COLOR": "never",
    "CARGO_TERM_QUIET": "false",
    "CARGO_TERM_VERBOSE": "false",
    "RUST_TEST_NOCAPTURE": "0",
    # With one thread, a test's name is printed before it runs. As a flag, this would upset custom harnesses.
    "RUST_TEST_THREADS": "1",
}
# These would change what is printed, stop early, or build somewhere else.
_DROPPED = re.compile(r"-q|--quiet|-v+|--verbose|--no-run|--no-fail-fast|--fail-fast|--no-?capture|--show-output")
_DROPPED_WITH_VALUE = ("--color", "--format", "--message-format", "--target-dir", "--test-threads", "--manifest-path")
_PACKAGE_FLAG = re.compile(r"-p.*|--(package|workspace|all)(=.*)?")
_TARGET_FLAG = re.compile(r"--(lib|doc|all-targets|bins|examples|tests|benches)")
_TARGET_OPTIONS = ("--bin", "--example", "--test", "--bench")
_FRAME = re.compile(r"^ *\d+: +0x[0-9a-f]+ - (.+?)(?:::h[0-9a-f]{16})?\n +at (.+):(\d+):(\d+)$", re.MULTILINE)


class _Target(NamedTuple):
    flag: str
    """What selects it, such as `--lib` or `--test=titles`."""
    takes_filters: bool
    """False for one with its own harness, which may make anything of its arguments."""


_DOC_TESTS = _Target("--doc", True)
_surveys = Surveys[dict[str, _Target]]()
"""The target of each test."""


class CargoPlan(Plan):
    compiles = (".rs",)
    builds_test_programs = True
    tools = ("cargo", "rustc")

    def __init__(self, kept: KeptBuilds, context: WorkerContext, job: Job) -> None:
        super().__init__(context, job)
        self.env |= _SETTINGS | own_target(context.tree, kept.root)
        self.link = kept.mirror
        manifest = os.path.relpath(self.root / [MANIFEST, *option_values(self.args, "--manifest-path")][-1], self.root)
        self._folder = os.path.dirname(manifest) or "."
        args = [arg for arg in without_options(self.args, _DROPPED_WITH_VALUE) if not _DROPPED.fullmatch(arg)] + ["--"]
        self._own, self._for_tests = args[: args.index("--")], args[args.index("--") + 1 : -1]
        if not any(map(_PACKAGE_FLAG.fullmatch, self._own)) and _has_members(self.root / manifest):
            self._own.append("--workspace")
        self._manifest = str(kept.root / manifest)
        self._cargo = ["cargo", "test", "--manifest-path", self._manifest]
        self._seen: dict[str, tuple[str, str]] = {}
        """As `LibtestReader.targets`, for all the steps."""

    def build(self) -> Recipe:
        # cargo refuses `--doc` with `--no-run`. Doc-tests are compiled as they run.
        argv = [*self._cargo, "--no-run", *("--lib" if arg == "--doc" else arg for arg in self._own)]
        # rustc checks its incremental cache by content, so that need not be put back after each mutant. It is of no
        # use to the next command, whose working folder is another. So it is linked to a folder beside the tree.
        cache, profile = self.context.tree.home / "incremental", f"{self.env['CARGO_TARGET_DIR']}/debug"
        setup = ["sh", "-c", 'mkdir -p "$1" "$2" && ln -sfn "$1" "$2/incremental"', "sh", str(cache), profile]
        # cargo notices by itself a change of compiler, flags or variables.
        return Recipe(argv, self.env, self._folder, setup, follows=("",), key=f"cargo in {self._folder}")

    def outside_inputs(self) -> set[str]:
        """rustup's `rustc` stays as it is when a toolchain is updated or chosen, but these files do not."""
        rustup = Path(self.env.get("RUSTUP_HOME") or os.path.expanduser("~/.rustup"))
        files = [rustup / "settings.toml", *rustup.glob("toolchains/*/bin/rustc")]
        files += settings_files(self.context.tree.snapshot.project.root.parent, self.env)
        return super().outside_inputs() | set(map(str, files))

    def partial_build(self) -> tuple[str, ...]:
        targets = self._targets_of(self.job.only or ())
        if not targets or not all(path.endswith(self.compiles) for path in self.job.contents):
            return ()
        flags = {"--lib" if target == _DOC_TESTS else target.flag for target in targets.values()}
        return (*self._cargo, "--no-run", *self._without_targets(), *sorted(flags))

    def steps(self) -> Iterator[Step]:
        return self.restarting(self._commands)

    def learn(self, opened: frozenset[str] | None) -> None:
        with suppress(ToolFailed):
            flags = read_workspace(self, self._manifest, self._folder).flags()
            survey = {
                test: _DOC_TESTS if file == "doc" else _Target(flags[file, crate], not test.endswith(file))
                for test, (file, crate) in self._seen.items()
                if file == "doc" or (file, crate) in flags
            }
            _surveys.keep(self, survey)

    def suites(self) -> dict[str, tuple[str, ...]]:
        """Doc-tests have none, since cargo refuses `--doc` beside another target."""
        return {test: (one.flag,) for test, one in self._targets_of(self._seen).items() if one != _DOC_TESTS}

    def inventory(self) -> Inventory:
        return cargo_inventory(self, read_workspace(self, self._manifest, self._folder), self.build())

    def conditions(self, path: str, source: bytes) -> list[Omission]:
        return conditional_parts(path, source) if path.endswith(self.compiles) and b"[cfg(" in source else []

    def _commands(self, done: list[str]) -> Iterator[Step]:
        """Run the job's tests, or after a test has ended its program, those that are left."""
        only, reported = self.job.only, set(done)
        left = [test for test in self.job.expected if (only is None or test in only) and test not in reported]
        if done and not left:
            return
        env = {"RUST_BACKTRACE": "full"} if self.job.statements else {}
        for args in self._selections(left if done else only or ()):
            reader = LibtestReader(self.job.expected)
            argv = [*self._cargo, *([] if self.stops_at_failure else ["--no-fail-fast"]), *args]
            yield (step := Step(argv, reader, self._folder, env))
            report = step.report
            report.drop(reported)
            report.tests = [(test, self._located(test, result)) for test, result in report.tests]
            reported.update(test for test, _ in report.tests)
            self._seen |= reader.targets
            if self.has_seen_enough(step):
                return

    def _selections(self, chosen: Collection[str]) -> Iterator[list[str]]:
        """The arguments of each command that these tests need. They are the suite's own if the targets are unknown."""
        if not (targets := self._targets_of(chosen)):
            yield [*self._own, "--", *self._for_tests]
            return
        own, rest = self._without_targets(), [arg for arg in self._for_tests if arg != "--exact"]
        filtered = {test: one.flag for test, one in targets.items() if one.takes_filters and one != _DOC_TESTS}
        if filtered:
            names = sorted(set(map(printed_name, filtered)))
            yield [*own, *sorted(set(filtered.values())), "--", *rest, "--exact", *names]
        if whole := {one.flag for one in targets.values() if not one.takes_filters}:
            yield [*own, *sorted(whole), "--", *self._for_tests]
        # rustdoc splits a filter at each space, and a doc-test's line may have moved. So its file is the filter.
        if files := {printed_name(test).partition(" ")[0] for test, one in targets.items() if one == _DOC_TESTS}:
            yield [*own, "--doc", "--", *rest, *sorted(files)]

    def _targets_of(self, tests: Collection[str]) -> dict[str, _Target]:
        """Empty unless the baseline showed the target of each."""
        survey = _surveys.of(self) or {}
        return {test: survey[test] for test in tests} if survey.keys() >= set(tests) else {}

    def _without_targets(self) -> list[str]:
        """The packages stay, since choosing fewer could change their dependencies' features and build those again."""
        return [arg for arg in without_options(self._own, _TARGET_OPTIONS) if not _TARGET_FLAG.fullmatch(arg)]

    def _located(self, test: str, result: Result) -> Result:
        """The result, with the statement at the innermost frame of the test function in its backtrace."""
        if not (self.job.statements and result.failures):
            return result
        failure = result.failures[0]
        function = re.compile(rf"::{re.escape(printed_name(test))}(::\{{+closure.*)?$")
        for symbol, file, line, column in _FRAME.findall(failure.detail):
            if function.search(symbol):
                statement = statement_at(self.root / self._folder / file, int(line), "rust", int(column))
                return replace(result, failures=(replace(failure, statement=statement),))
        return result


def _has_members(manifest: Path) -> bool:
    """Whether this is a workspace that does not say which of its members a plain `cargo test` is for."""
    return is_workspace(manifest) and b"default-members" not in manifest.read_bytes()
