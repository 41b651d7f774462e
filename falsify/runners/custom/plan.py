"""The plan for a `[runner]` table."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from falsify.model import Command
from falsify.model.errors import FalsifyError
from falsify.model.inventory import Inventory
from falsify.runners.base import Job, WorkerContext
from falsify.runners.cargo.target import containment
from falsify.runners.command.plans import Plan, Recipe, Step, ToolFailed
from falsify.runners.command.steps import Steps
from falsify.runners.custom.inventory import declared_inventory
from falsify.runners.events import Events
from falsify.runners.inventory import ProjectFiles
from falsify.runners.results.base import Reader
from falsify.runners.results.junit import JUnitReader
from falsify.runners.results.patterns import PatternReader
from falsify.runners.results.tap import TapReader
from falsify.scratch import disk


class DeclaredPlan(Plan):
    status_counts = False

    def __init__(self, command: Command, context: WorkerContext, job: Job) -> None:
        super().__init__(context, job)
        self._command = command
        self.env |= containment(context.tree, self.env)
        # falsify's own interpreter is only a last resort, and should not take the place of one on PATH.
        self._has_own_python = context.python != sys.executable or bool(context.tree.snapshot.project.config.python)
        if self._has_own_python and Path(context.python).parent.parent.joinpath("pyvenv.cfg").is_file():
            self.env["PATH"] = os.pathsep.join([os.path.dirname(context.python), self.env.get("PATH", os.defpath)])

    def build(self) -> Recipe:
        return Recipe(self._argv(self._command.build), self.env)

    def steps(self) -> Iterator[Step]:
        yield (step := Step([*self._argv(self._command.test), *self.args], self._reader()))
        # An id must be the same in each worker's tree, though a runner may name a test by its absolute path.
        step.report.tests = [(test.replace(f"{self.root}/", ""), result) for test, result in step.report.tests]

    def inventory(self) -> Inventory:
        """This runs the suite, which is the only way to learn what it reads."""
        steps = Steps(self)
        if steps.ending != "finished":
            raise ToolFailed(steps.problem or f"the test command did not finish ({steps.ending})")
        files, read = ProjectFiles(self.context, self.job), Events(self.context.tree).gather().read
        argv, tests = [*self._command.test, *self.job.suite.args], steps.report.results()
        return declared_inventory(files, argv, tests, files.paths if read is None else read, bool(self._command.build))

    def _argv(self, words: tuple[str, ...]) -> list[str]:
        argv = self.inside(words)
        if argv and argv[0] in ("python", "python3") and (self._has_own_python or not shutil.which(argv[0])):
            argv[0] = self.context.python
        return argv

    def _reader(self) -> Reader:
        results = self._command.results
        if results == "tap":
            return TapReader(self.job.expected)
        if results.junit:
            reader = JUnitReader(self.root, results.junit)
            self._discard([self.root / results.junit, *reader.files()])
            return reader
        return PatternReader(results, self.job.expected)

    def _discard(self, results_files: list[Path]) -> None:
        """Remove the results that came from the user's tree or from the build."""
        for path in results_files:
            if not disk.is_within(os.path.realpath(path.parent), os.path.realpath(self.context.tree.mirror)):
                name = os.path.relpath(path, self.root)
                raise FalsifyError(f"{name} is behind a link out of the project, so runs would share it. Move it.")
            disk.remove(str(path))
