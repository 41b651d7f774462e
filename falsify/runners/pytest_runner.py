"""Running pytest by the cheapest route that is sound.

swap   fork after collection, and give the loaded functions their mutated code
fork   fork before the project is imported
fresh  start a new interpreter
"""

import sys
from collections.abc import Iterator

from falsify.errors import FalsifyError
from falsify.probe import channel
from falsify.receipt import Route
from falsify.run import Ending, Run
from falsify.runners import process
from falsify.runners.base import Bench, Job
from falsify.runners.environment import translate, with_probe
from falsify.runners.events import Events
from falsify.runners.process import End, Limits
from falsify.runners.servers import ENTRY, Modules, Server, Servers
from falsify.spec.model import Suite

CAN_FORK = sys.platform == "linux"  # on macOS, system libraries make a fork without exec unsafe
WORTH_PRELOADING = 100  # modules


class PytestRunner:
    can_select = True

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._tree = bench.tree
        self._servers: Servers | None = None
        self._suite = Suite()
        self._collector: Server | None = None
        self._preloaded: Server | None = None
        self._admitted: object = None
        self._refused: set[tuple[str, Suite]] = set()
        self._imports: dict[Suite, Modules] = {}

    def expect(self, job: Job) -> None:
        if job.suite.env != self._suite.env:
            self.close()
        elif job.suite != self._suite and self._servers:
            for server in filter(None, (self._collector, self._preloaded)):
                self._servers.retire(server)
            self._collector = self._preloaded = None
        self._suite = job.suite
        if CAN_FORK and self._servers is None and ("base", job.suite) not in self._refused:
            self._prepare(Job(job.suite, job.seconds))
            self._servers = Servers(self._bench, self._env(job.suite))

    def routes(self, job: Job) -> Iterator[Route]:
        if not job.trace and self._swapper(job):
            yield "swap"
        if self._forker(job):
            yield "fork"
        yield "fresh"

    def run(self, job: Job) -> Run:
        # A server that has died since `routes` leaves a fresh run, which is always sound.
        server = {"swap": self._swapper, "fork": self._forker}[job.route](job) if job.route != "fresh" else None
        if self._servers and self._servers.is_booting:
            self.close()  # its events would mix with this run's
        self._prepare(job)
        limits, is_done = self._limits(job), (self._tree.home / "done").exists
        if server is None:
            argv = [self._bench.python, "-c", ENTRY, "fresh", *job.suite.args]
            end = process.execute(argv, self._env(job.suite), self._tree.root, limits, is_done)
            events = Events(self._tree).gather()
            self._require_pytest(events, end)
            return _conclude(job, events, end)
        server.process.send(("run", job.suite.args))
        end = server.process.finish(limits, is_done)
        events = server.events.forked().gather()
        if server is self._preloaded and "environment" in events.flags:
            # The project set a variable that the preloaded modules may have needed to see.
            self._refused.add(("preload", job.suite))
            return self.run(job)
        if end.status is None or (server is self._collector and not is_done()):
            self.close()  # the capture files that its forks share may hold what this run left
        return _conclude(job, events, end)

    def close(self) -> None:
        if self._servers:
            self._servers.close()
        self._servers = self._collector = self._preloaded = None

    def _swapper(self, job: Job) -> Server | None:
        entries = self._tree.snapshot.listing.entries
        if any(data is None or path not in entries for path, data in job.contents.items()):
            return None  # a folder that was listed before the fork would now differ
        servers = self._servers_for(job)
        if self._collector is None:
            self._collector, self._admitted = self._start("collect", job.suite.args, job), None
            if servers:
                self._imports.setdefault(job.suite, servers.imported)
        if self._collector is None:
            return None
        events = self._collector.events
        if any(path in events.opened and path not in events.loaded for path in job.contents):
            return None
        if self._admitted != job.contents:
            self._admitted = job.contents if self._collector.admits(job.contents, self._limits(job)) else None
        return self._collector if self._admitted is not None else None

    def _forker(self, job: Job) -> Server | None:
        servers = self._servers_for(job)
        if servers is None or servers.base is None or not servers.base.events.opened.isdisjoint(job.contents):
            return None  # pytest itself has imported the file, as it does for a project like pluggy
        modules = self._imports.get(job.suite, [])
        if job.changes_imports or len(modules) < WORTH_PRELOADING or ("preload", job.suite) in self._refused:
            return servers.base
        self._preloaded = self._preloaded or self._start("preload", modules, job)
        return self._preloaded or self._forker(job)

    def _servers_for(self, job: Job) -> Servers | None:
        self.expect(job)
        if self._servers and self._servers.is_booting:
            self._servers.await_base(self._limits(job))
            if self._servers.base is None:
                self._refused.add(("base", job.suite))
                self.close()
        return self._servers

    def _start(self, kind: str, value: object, job: Job) -> Server | None:
        if self._servers is None or (kind, job.suite) in self._refused:
            return None
        self._prepare(Job(job.suite, job.seconds))
        server = self._servers.start(kind, value, self._limits(job))
        if server is None:
            self._refused.add((kind, job.suite))
            self.close()  # whatever the failed start left running goes too
        return server

    def _prepare(self, job: Job) -> None:
        self._tree.prepare(job.contents)
        (self._tree.home / "done").unlink(missing_ok=True)
        only = None if job.only is None else list(job.only)
        orders = {"only": only, "fail_fast": job.fail_fast, "statements": job.statements, "trace": list(job.trace)}
        (self._tree.home / "job").write_bytes(channel.pack(orders))

    def _env(self, suite: Suite) -> dict[str, str]:
        return with_probe(self._tree, {**self._bench.env, **translate(self._tree, dict(suite.env))})

    def _limits(self, job: Job) -> Limits:
        return Limits(job.seconds, self._bench.memory, self._bench.stop)

    def _require_pytest(self, events: Events, end: End) -> None:
        python = self._bench.python
        if "no-pytest" in events.flags:
            raise FalsifyError(
                f"{python} has no pytest. Install it with `{python} -m pip install pytest`, or name the project's "
                "interpreter with `--python`."
            )
        if "process" not in events.flags and end.cause == "exit":
            said = end.output.strip().rpartition("\n")[2] or str(end)
            raise FalsifyError(
                f"{python} did not start as Python 3.10 or later ({said}). Name another with `--python`."
            )


def _conclude(job: Job, events: Events, end: End) -> Run:
    ending, problem = _ending(job, events, end)
    return events.to_run(ending=ending, problem=problem, output=end.output, seconds=end.seconds, limit=job.seconds)


def _ending(job: Job, events: Events, end: End) -> tuple[Ending, str]:
    tail = "\n".join(end.output.strip().splitlines()[-12:])
    if events.broken_modules:
        path, text = next(iter(events.broken_modules.items()))
        return "unbuilt", f"pytest cannot collect {path}\n" + "\n".join(text.splitlines()[-12:])
    if end.cause == "memory":
        return "memory", ""
    if events.escapes:
        return "crashed", f"it tried to change {min(events.escapes)} in your working tree, by an absolute path"
    is_complete = events.collected.keys() <= events.results.keys() and not events.running
    has_enough = job.fail_fast and any(result.outcome == "failed" for result in events.results.values())
    if {"begun", "collected"} <= events.flags and (is_complete or has_enough):
        return "finished", ""
    if end.cause == "timeout":
        return "timeout", ""
    if "begun" not in events.flags and end.status in (3, 4):  # pytest's own statuses for a failed start
        return "unbuilt", f"pytest cannot start the suite\n{tail}"
    return "crashed", f"pytest ended early ({end})\n{tail}"
