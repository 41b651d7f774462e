"""Running a JavaScript suite with the builds that its tests need, and with vitest's server where that is sound."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from falsify.model.inventory import Inventory
from falsify.model.receipt import Route
from falsify.model.run import Footprint, Run
from falsify.runners.base import Job, WorkerContext
from falsify.runners.command.plans import Step, ToolFailed
from falsify.runners.command.runner import CommandRunner
from falsify.runners.javascript.framework import SUFFIXES
from falsify.runners.javascript.plan import JavaScriptPlan
from falsify.runners.javascript.script import Call
from falsify.runners.javascript.vitest_server import VitestServer

MOST_SERVERS = 4
"""Of one worker. Each call of vitest in a workspace needs its own."""


class JavaScriptRunner(CommandRunner):
    def __init__(self, context: WorkerContext) -> None:
        self._servers: dict[str, VitestServer] = {}
        super().__init__(context, partial(_ServedPlan, self._servers))

    def routes(self, job: Job) -> Iterator[Route]:
        if job.route != "fresh" and job.suite.runner == "vitest" and _only_edits_modules(self._context, job):
            yield "fork"
        yield "fresh"

    def build(self, job: Job) -> None:
        with suppress(ToolFailed):  # `run` reports it
            super().build(job)

    def run(self, job: Job) -> Run:
        """Run the job, and again if that shows that its tests load the outputs of a build which it did not have."""
        try:
            plan = JavaScriptPlan(self._context, job)
        except ToolFailed as error:
            return Run(ending="unbuilt", problem=str(error), limit=job.seconds, footprint=Footprint(unseen=True))
        run = super().run(job)
        plan.suite.learn_builds(run)
        if plan.suite.build_command() != plan.build_command:
            return self.run(job)
        reads = [run.footprint.opened, run.read, *(script.opened for script in plan.suite.scripts.values())]
        known = [paths for paths in reads if paths is not None]
        opened = frozenset().union(*known) if known == reads else None
        run.footprint = replace(run.footprint, opened=opened)
        return run

    def inventory(self, job: Job) -> Inventory | None:
        """This needs no build: the runners list their files as the test script is followed."""
        try:
            return JavaScriptPlan(self._context, job).inventory()
        except ToolFailed as error:
            return Inventory(problem=str(error))

    def close(self) -> None:
        while self._servers:
            self._servers.popitem()[1].close()
        super().close()


class _ServedPlan(JavaScriptPlan):
    def __init__(self, servers: dict[str, VitestServer], context: WorkerContext, job: Job) -> None:
        super().__init__(context, job)
        self._servers = servers
        self._used: list[VitestServer] = []
        self._may_serve = job.route == "fork" and not self.build_command and _only_edits_modules(context, job)

    def steps_of(self, call: Call, paths: list[str]) -> Iterator[Step]:
        server = self._server_for(call) if self._may_serve and call.runner == "vitest" else None
        for step in super().steps_of(call, paths):
            if server:
                step.execute = partial(server.execute, self.job)
            yield step
            if server and step.report.unfinished:
                server.close()

    def read(self, opened: frozenset[str] | None) -> frozenset[str] | None:
        if opened is None:
            return None
        for server in self._used:
            opened, server.opened_earlier = opened | server.opened_earlier, set()
        for server in self._used:
            server.opened |= opened
        return opened.union(*(server.opened for server in self._used))

    def _server_for(self, call: Call) -> VitestServer | None:
        key = repr((call, self.job.suite.env))
        if key not in self._servers and len(self._servers) >= MOST_SERVERS:
            if not (idle := [name for name, server in self._servers.items() if server not in self._used]):
                return None
            self._servers.pop(idle[0]).close()
        self._used.append(self._servers.setdefault(key, VitestServer(self.context)))
        return self._used[-1]


def _only_edits_modules(context: WorkerContext, job: Job) -> bool:
    """A file that comes or goes, or one such as `tsconfig.json`, may change how other files are compiled."""
    is_edit = context.tree.snapshot.listing.only_edits(job.contents)
    return is_edit and all(file.endswith(SUFFIXES) for file in job.contents)
