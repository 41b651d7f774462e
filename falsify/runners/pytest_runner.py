"""Running pytest by the cheapest route that is sound.

swap       fork after collection, and give the loaded functions their mutated code
recollect  fork before the mutated file is imported, collect the mutated code, and fork again for the run and its repeat
preload    fork, for each run, from a process that has imported the suite's outside packages
fork       fork, for each run, from a process that has imported only pytest
fresh      start a new interpreter
"""

import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from falsify.errors import FalsifyError
from falsify.model import Suite
from falsify.probe import channel
from falsify.receipt import Route
from falsify.run import Ending, Run
from falsify.runners import process
from falsify.runners.base import Bench, Job, time_limit
from falsify.runners.environment import translate, with_probe
from falsify.runners.events import Events
from falsify.runners.process import End, Limits
from falsify.runners.servers import ENTRY, PARKED, RESUME, Modules, Server, Servers
from falsify.scratch.tree import Contents

CAN_FORK = sys.platform == "linux"  # on macOS, system libraries make a fork without exec unsafe
# Preloading costs a baseline of its own, which pays only where imports are heavy and are being done again and again.
HEAVY_IMPORTS = 100
PATIENCE = 3
_FAILED_START = (3, 4)  # pytest's statuses for an internal error and a usage error
_FALLBACKS: dict[Route, tuple[Route, ...]] = {
    "swap": ("swap", "recollect"),
    "recollect": ("recollect",),
    "preload": ("preload",),
    "fork": ("fork",),
}


class PytestRunner:
    can_select = True

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._tree = bench.tree
        self._servers: Servers | None = None
        self._suite = Suite()
        self._refused: dict[tuple[Route, Suite], str] = {}
        self._objection = ""
        self._imported: Modules = []
        self._recollections = 0
        self._start_seconds = 0.0
        self._admitted: Contents | None = None
        self._recollected: Contents | None = None
        self._has_served = False
        self._routes: dict[Route, Callable[[Job], Server | None]] = {
            "swap": self._swap,
            "preload": self._preload,
            "recollect": self._recollect,
            "fork": self._fork,
        }

    def expect(self, job: Job) -> None:
        if job.suite != self._suite:
            if job.suite.env != self._suite.env:
                self.close()
            elif self._servers:
                self._servers.retire(*self._servers.children)
            self._suite, self._imported, self._recollections = job.suite, [], 0
        if CAN_FORK and self._servers is None and ("fork", job.suite) not in self._refused:
            self._prepare(Job(job.suite, job.seconds))
            self._servers = Servers(self._bench, self._env(job.suite))

    def routes(self, job: Job) -> Iterator[Route]:
        for route, find in self._routes.items():
            is_too_soon = route == "preload" and self._recollections < PATIENCE and not self._is_refused("swap")
            if not is_too_soon and find(job):
                yield route
        yield "fresh"

    def run(self, job: Job) -> Run:
        run = self._run(job)
        if job.contents and job.route != "swap":
            reasons = [why for (_, suite), why in self._refused.items() if suite == job.suite] or [self._objection]
            run.output = "".join(f"falsify: no quicker route, since {why}\n" for why in reasons if why) + run.output
        return run

    def _run(self, job: Job) -> Run:
        server = None
        if job.route != "fresh":
            # The job's files may not be those for which the route was chosen. A fresh run is sound for any.
            server = next(filter(None, (self._routes[route](job) for route in _FALLBACKS[job.route])), None)
        if server and server.has_ended:
            return _conclude(job, server.events, End("exit", None, server.output, 0))
        if self._servers and self._servers.base is None:
            self.close()  # it is still starting, and its events would mix with this run's
        self._prepare(job)
        limits, is_done = self._limits(job), (self._tree.home / "done").exists
        if server is None or self._servers is None:
            if job.route != "fresh":
                limits = self._start_limits(job, self._start_seconds + job.seconds / 2)
            argv = [self._bench.python, "-c", ENTRY, "fresh", *job.suite.args]
            end = process.execute(argv, self._env(job.suite), self._tree.root, limits, is_done)
            events = Events(self._tree).gather()
            self._require_pytest(events, end)
            return _conclude(job, events, end)
        name = next((name for name, child in self._servers.children.items() if child is server), "fork")
        self._has_served |= name == "recollect"
        server.process.send(("run", (job.suite.args, bool(job.contents))))
        end = server.process.finish(limits, is_done)
        events = server.events.forked().gather()
        if name == "preload" and "environment" in events.flags:
            # The project has set a variable that the preloaded modules may have needed to see.
            return self._run(replace(job, route="fresh"))
        if end.status is None:
            self.close()
        elif name in ("swap", "recollect") and not is_done():
            # The capture files that these share may hold what this run left.
            self._servers.retire("swap", "recollect", PARKED)
        return _conclude(job, events, end)

    def close(self) -> None:
        if self._servers:
            self._servers.close()
        self._servers = None

    def _swap(self, job: Job) -> Server | None:
        server = None if job.trace else self._child("swap", ("collect", (job.suite.args, True)), job)
        if server is None or not job.contents:
            return server
        self._objection = ""
        if not self._only_edits(job) or not server.events.loaded >= server.events.opened & job.contents.keys():
            return None
        if self._admitted != job.contents:
            self._objection = server.objection(job.contents, self._start_limits(job))
            self._admitted = None if self._objection else job.contents
        return server if self._admitted else None

    def _recollect(self, job: Job) -> Server | None:
        if job.trace or not self._fork(job) or self._servers is None or self._is_refused("swap"):
            return None
        # Each whole run gets a collection of its own, so that a repeat can show what varies at import.
        is_spent = self._has_served and job.only is None
        if "recollect" not in self._servers.children or self._recollected != job.contents or is_spent:
            self._prepare(job)
            self._recollected, self._has_served = job.contents, False
            self._recollections += 1
            parked = self._servers.children.get(PARKED)
            can_resume = parked and self._only_edits(job) and parked.events.opened.isdisjoint(job.contents)
            request = RESUME if can_resume else ("collect", (job.suite.args, False))
            self._servers.start("recollect", request, self._start_limits(job, self._start_seconds))
        server = self._servers.children["recollect"]
        if not server.obstacle or (server.has_ended and _did_not_load(server.events)):  # then it was the run
            return server
        self._give_up("recollect", server)
        return None

    def _preload(self, job: Job) -> Server | None:
        if job.changes_imports or len(self._imported) < HEAVY_IMPORTS or not self._fork(job):
            return None
        return self._child("preload", ("preload", self._imported), job)

    def _fork(self, job: Job) -> Server | None:
        self.expect(job)
        if self._servers is None:
            return None
        base = self._servers.await_base(self._start_limits(job))
        if base.obstacle:
            self._refused["fork", job.suite] = base.obstacle
            self.close()
            return None
        # pytest itself may have imported the file, as it does for a project like pluggy.
        return base if base.events.opened.isdisjoint(job.contents) else None

    def _child(self, route: Route, request: tuple[str, object], job: Job) -> Server | None:
        """The server of a route that serves all of a suite's mutants, started if need be."""
        unmutated = Job(job.suite, job.seconds)
        if not self._fork(unmutated) or self._servers is None or self._is_refused(route):
            return None
        if route not in self._servers.children:
            self._prepare(unmutated)
            self._servers.retire(*([PARKED] if route == "swap" else []))
            began = time.monotonic()
            server = self._servers.start(route, request, self._start_limits(job))
            self._start_seconds = max(self._start_seconds, time.monotonic() - began)
            self._admitted, self._imported = None, self._imported or server.imported
            if server.obstacle:
                self._refused[route, job.suite] = server.obstacle
                self._give_up(route, server)
                return None
        return self._servers.children[route]

    def _give_up(self, route: Route, server: Server) -> None:
        if self._servers and server.has_ended:
            self._servers.retire(route)
        else:
            self.close()  # whatever it left running goes too

    def _only_edits(self, job: Job) -> bool:
        """A file that comes or goes would change a folder that a server may have listed."""
        entries = self._tree.snapshot.listing.entries
        return all(data is not None and path in entries for path, data in job.contents.items())

    def _is_refused(self, route: Route) -> bool:
        return (route, self._suite) in self._refused

    def _prepare(self, job: Job) -> None:
        self._tree.prepare(job.contents)
        (self._tree.home / "done").unlink(missing_ok=True)
        only = None if job.only is None else list(job.only)
        orders = {"only": only, "fail_fast": job.fail_fast, "statements": job.statements, "trace": list(job.trace)}
        (self._tree.home / "job").write_bytes(channel.pack(orders | {"watch": list(job.watch)}))

    def _env(self, suite: Suite) -> dict[str, str]:
        return with_probe(self._tree, {**self._bench.env, **translate(self._tree, dict(suite.env))})

    def _limits(self, job: Job) -> Limits:
        return Limits(job.seconds, self._bench.memory, self._bench.stop)

    def _start_limits(self, job: Job, usual_seconds: float | None = None) -> Limits:
        """For a server's start. The job's own limit may come from a baseline that did not include one."""
        return self._limits(job)._replace(
            seconds=time_limit(job.suite, self._tree.snapshot.project.config, usual_seconds)
        )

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


def _did_not_load(events: Events) -> bool:
    return bool(events.broken_modules) or any(sign.kind == "import" for sign in events.breaks)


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
    if "begun" not in events.flags and (end.status in _FAILED_START or _did_not_load(events)):
        return "unbuilt", f"pytest cannot start the suite\n{tail}"
    return "crashed", f"pytest ended early ({end})\n{tail}"
