"""One worker's fork servers, and the choice of the one that is sound for a job.

base        has imported only pytest. Its forks import the project anew, so they are cold: the `fork` route.
collected   has collected one suite. Its forks give the loaded functions their mutated code: the `swap` route.
"""

from falsify.model import Suite
from falsify.runners.base import Job, WorkerContext
from falsify.runners.pytest import launch
from falsify.runners.pytest.servers import BaseServer, Server
from falsify.system.platform import CAN_FORK


class ForkServers:
    def __init__(self, context: WorkerContext) -> None:
        self._context = context
        self._env = Suite().env
        self._base: BaseServer | None = None
        self._collected: tuple[Suite, Server] | None = None
        self._no_base: dict[Suite, str] = {}
        self._no_collected: dict[Suite, str] = {}
        """Why a suite cannot have each kind of server."""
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
        if CAN_FORK and self._base is None and job.suite not in self._no_base:
            launch.prepare(self._context, Job(job.suite, job.seconds))
            self._base = BaseServer(self._context, launch.environment(self._context, job.suite))

    def for_fork(self, job: Job) -> Server | None:
        self.expect(job)
        if self._base is None:
            return None
        base = self._base.wait(launch.start_limits(self._context, job))
        if base.obstacle:
            self._no_base[job.suite] = base.obstacle
            self.close()
            return None
        # pytest itself may have imported the file, as it does for a project like pluggy.
        return base if base.events.opened.isdisjoint(job.contents) else None

    def for_swap(self, job: Job) -> Server | None:
        """The server that has collected the job's suite, if it has the job's code ready to swap in."""
        entries = self._context.tree.snapshot.listing.entries
        # A file that comes or goes would change a folder that a server may have listed.
        if not all(data is not None and path in entries for path, data in job.contents.items()):
            return None
        if not (server := self._find_collected(job)):
            self.objection = self._no_base.get(job.suite) or self._no_collected.get(job.suite, "")
            return None
        as_data = (server.events.opened & job.contents.keys()) - server.events.loaded
        limits = launch.start_limits(self._context, job)
        self.objection = f"{min(as_data)} has been read" if as_data else server.admit(job.contents, limits)
        return None if self.objection else server

    def retire_collected(self) -> None:
        if self._collected:
            self._collected[1].process.close()
        self._collected = None

    def close(self) -> None:
        self.retire_collected()
        if self._base:
            self._base.close()
        self._base = None

    def _find_collected(self, job: Job) -> Server | None:
        unmutated = Job(job.suite, job.seconds)
        base = self.for_fork(unmutated)
        if self._collected and self._collected[0] == job.suite:
            return self._collected[1]
        if base is None or job.suite in self._no_collected:
            return None
        self.retire_collected()
        launch.prepare(self._context, unmutated)
        server = base.fork(("collect", job.suite.args), launch.start_limits(self._context, job))
        self._collected = job.suite, server
        if server.obstacle:
            self._no_collected[job.suite] = server.obstacle
            self.close()  # whatever it left running goes too
        return None if server.obstacle else server
