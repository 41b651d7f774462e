"""The commands of one run: each call of a runner that the test script makes, under `reporters/preload.cjs`."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from falsify.model.inventory import Inventory
from falsify.model.run import Failure
from falsify.runners.base import Job, WorkerContext
from falsify.runners.command.journals import JournalPlan
from falsify.runners.command.plans import Recipe, Step
from falsify.runners.command.statements import statement_at
from falsify.runners.framework import folders_of
from falsify.runners.javascript.inventory import javascript_inventory
from falsify.runners.javascript.script import PRELOAD, Call, jest_cache
from falsify.runners.javascript.suites import ResolvedSuite


class JavaScriptPlan(JournalPlan):
    tools = ("node",)
    compiles = (".jsx", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")

    def __init__(self, context: WorkerContext, job: Job) -> None:
        """Raises ToolFailed if the test script cannot be followed."""
        super().__init__(context, job)
        if "PYTHONUNBUFFERED" not in {*context.env, *dict(job.suite.env)}:
            del self.env["PYTHONUNBUFFERED"]
        self.suite = ResolvedSuite(context, job, self.env, self.args)
        self.build_command = self.suite.build_command()

    def build(self) -> Recipe | None:
        # A bundler does all its work again anyway.
        return Recipe(["sh", "-c", self.build_command], self.env, is_incremental=False) if self.build_command else None

    def inventory(self) -> Inventory:
        return javascript_inventory(self.context, self.job, [part.call for part in self.suite.parts])

    def steps(self) -> Iterator[Step]:
        for script in self.suite.scripts.values():
            for folder in script.new_folders:  # as after `mkdir -p tmp && mocha`
                (self.root / folder).mkdir(parents=True, exist_ok=True)
        for call, paths in self.suite.parts:
            chosen = self._chosen(call, paths)
            for step in self.steps_of(call, chosen) if chosen else ():
                yield step
                self._add_statements(step)
                self._find_syntax_error(step)
                if self.has_seen_enough(step):
                    return

    def steps_of(self, call: Call, paths: list[str]) -> Iterator[Step]:
        """Run the tests that a call finds under `paths`."""
        self.runner = call.runner
        # A variable of the spec's wins over the script's, unless the script only adds to it.
        given = {name: self.env[name] for name, _ in self.job.suite.env}
        env = {name: value for name, value in call.env.items() if given.get(name, "") in value}
        return self.run_to_the_end(
            call.argv("--require", str(PRELOAD)),
            call.folder,
            env,
            runner=call.runner,
            paths=paths,
            bail=self.job.fail_fast and not self.job.already_red,
            scripts=[test for test in self.job.expected if "::" not in test],
            cache=str(jest_cache(self.context)),
        )

    def _chosen(self, call: Call, paths: list[str]) -> list[str]:
        """The paths whose tests a call is to run. Empty if it need not be started."""
        if self.only is not None:
            files = {test.partition("::")[0] for test in self.only}
            paths = sorted(file for file in files if not set(paths).isdisjoint(folders_of(file)))
        listed, contents = self.context.tree.snapshot.listing.entries, self.job.contents
        added = [path for path in contents if path not in listed and call.runner != "node"]
        present = (file for file in (*call.files, *added) if contents.get(file, b"") is not None)
        return paths if any(not set(paths).isdisjoint(folders_of(file)) for file in present) else []

    def _find_syntax_error(self, step: Step) -> None:
        """A file that is imported inside a test is compiled only then, so its errors are that test's failures."""
        for failure in (failure for _, result in step.report.tests for failure in result.failures):
            heading = re.split(r"\n\s+at ", failure.detail)[0]
            is_compiler_error = re.search(r"\b(SyntaxError|TSError|TransformError|PARSE_ERROR)\b", heading)
            for file in self.job.contents if is_compiler_error else ():
                if file.endswith(self.compiles) and posixpath.basename(file) in heading:
                    step.report.unbuilt = f"`{file}` does not compile\n{failure.text}"

    def _add_statements(self, step: Step) -> None:
        for place, (test, result) in enumerate(step.report.tests if self.job.statements else ()):
            file = self.root / test.partition("::")[0]
            failures = tuple(replace(failure, statement=_statement(file, failure)) for failure in result.failures)
            step.report.tests[place] = test, replace(result, failures=failures)


def _statement(file: Path, failure: Failure) -> str:
    """The outermost frame in the test's file is that of the test's own function."""
    spellings = "|".join(map(re.escape, (str(file), file.as_uri())))
    frames = re.findall(rf"(?m)^\s+at .*(?:{spellings}):(\d+):(\d+)", failure.detail)
    language = "typescript" if file.suffix in (".ts", ".mts", ".cts") else "tsx"
    return statement_at(file, int(frames[-1][0]), language, int(frames[-1][1])) if frames else ""
