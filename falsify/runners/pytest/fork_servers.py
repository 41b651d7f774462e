"""One worker's fork servers, and the choice of the one that is sound for a job.

base        has imported only pytest. Its forks import the project anew, so they are cold: the `fork` route.
configured  has also loaded pytest's plugins and read one suite's options, and run none of the project's code. It is a
            quicker way to the same route.
collected   has collected one suite. Its forks give the loaded functions their mutated code: the `swap` route.
"""

from typing import Literal

from falsify.model import Suite
from falsify.runners.base import Job, WorkerContext
from falsify.runners.pytest import launch
from falsify.runners.pytest.servers import BaseServer, Server
from falsify.system.platform import CAN_FORK

Kind = Literal["base", "configure", "collect"]


class ForkServers:
    def __init__(self, context: WorkerContext) -> None:
        self._context = context
        self._env = Suite().env
        self._base: BaseServer | None = None
        self._paused: dict[Kind, tuple[Suite, Server]] = {}
        """The latest server of each kind that was forked from the base."""
        self._obstacles: dict[tuple[Kind, Suite], str] = {}
        """Why a suite cannot have a kind of server."""
        self.objection = ""
        """Why the last job that asked for `swap` could not have it."""

    @property
    def is_starting(self) -> bool:
        return self._base is not None and self._base.server is None

    def expect(self, job: Job) -> None:
        """Start a base server with the job's variables, without waiting for it."""
        if job.suite.env != self._env:
            self.close()
        self._env = job.suite.env
        if CAN_FORK and self._base is None and ("base", job.suite) not in self._obstacles:
            launch.prepare(self._context, Job(job.suite, job.seconds))
            self._base = BaseServer(self._context, launch.environment(self._context, job.suite))

    def for_fork(self, job: Job) -> Server | None:
        self.expect(job)
        if self._base is None:
            return None
        base = self._base.wait(launch.start_limits(self._context, job))
        if base.obstacle:
            self._obstacles["base", job.suite] = base.obstacle
            self.close()
            return None
        # pytest itself may have imported the file, as it does for a project like pluggy.
        return base if base.events.opened.isdisjoint(job.contents) else None

    def for_cold_run(self, job: Job) -> Server | None:
        """As `for_fork`, but the server that has done the most of the job already. It may start one."""
        server = self._paused_for("configure", job) if self.for_fork(job) and self._only_edits(job) else None
        return server if server and server.events.opened.isdisjoint(job.contents) else self.for_fork(job)

    def for_swap(self, job: Job) -> Server | None:
        """The server that has collected the job's suite, if it has the job's code ready to swap in."""
        if not self._only_edits(job):
            return None
        if not (server := self._paused_for("collect", job)):
            obstacles = self._obstacles
            self.objection = obstacles.get(("base", job.suite)) or obstacles.get(("collect", job.suite), "")
            return None
        as_data = (server.events.opened & job.contents.keys()) - server.events.loaded
        limits = launch.start_limits(self._context, job)
        self.objection = f"{min(as_data)} has been read" if as_data else server.admit(job.contents, limits)
        return None if self.objection else server

    def close(self) -> None:
        for kind in list(self._paused):
            self._retire(kind)
        if self._base:
            self._base.close()
        self._base = None

    def _only_edits(self, job: Job) -> bool:
        """A file that comes or goes would change a folder that a server may have listed."""
        return self._context.tree.snapshot.listing.only_edits(job.contents)

    def _retire(self, kind: Kind) -> None:
        if kind in self._paused:
            self._paused.pop(kind)[1].process.close()

    def _paused_for(self, kind: Kind, job: Job) -> Server | None:
        """The server of this kind for the job's suite. It takes the place of another suite's."""
        unmutated = Job(job.suite, job.seconds)
        base = self.for_fork(unmutated)
        if kind in self._paused and self._paused[kind][0] == job.suite:
            return self._paused[kind][1]
        if base is None or (kind, job.suite) in self._obstacles:
            return None
        self._retire(kind)
        launch.prepare(self._context, unmutated)
        server = base.fork((kind, job.suite.args), launch.start_limits(self._context, job))
        self._paused[kind] = job.suite, server
        if server.obstacle:
            self._obstacles[kind, job.suite] = server.obstacle
            self.close()  # whatever it left running goes too
        return None if server.obstacle else server
