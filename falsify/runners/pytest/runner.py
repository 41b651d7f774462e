"""Running pytest by the cheapest route that is sound: a fork of one of its servers, or else a new interpreter."""

import signal
from collections.abc import Iterator
from dataclasses import replace

from msgspec.structs import replace as with_fields

from falsify.model.errors import FalsifyError
from falsify.model.inventory import Inventory
from falsify.model.receipt import Route
from falsify.model.run import Run
from falsify.runners.base import Job, WorkerContext, seed_variables
from falsify.runners.command.ending import read_ending
from falsify.runners.command.messages import last_lines
from falsify.runners.events import Events
from falsify.runners.interpreter import whose
from falsify.runners.pytest import launch
from falsify.runners.pytest.fork_servers import ForkServers
from falsify.runners.pytest.servers import ENTRY, Server
from falsify.runners.python_inventory import python_inventory
from falsify.runners.results.base import Report
from falsify.system import process
from falsify.system.process import End

_FAILED_START = (3, 4)  # pytest's statuses for an internal error and a usage error


class PytestRunner:
    def __init__(self, context: WorkerContext) -> None:
        self._context = context
        self._is_done = (context.tree.home / "done").exists
        self._servers = ForkServers(context)
        project, paths = context.tree.snapshot.project, context.tree.snapshot.listing.entries
        self._has_mutmut_copy = any(path.startswith("mutants/") and path.endswith(".py") for path in paths)
        self._interpreter = whose(context.python, project.root, project.config.python)

    def expect(self, job: Job) -> None:
        self._servers.expect(self._with_options(job))

    def build(self, job: Job) -> None:
        """Python needs none."""

    def routes(self, job: Job) -> Iterator[Route]:
        job = self._with_options(job)
        if job.route == "swap" and self._servers.for_swap(job):
            yield "swap"
        if self._servers.for_fork(job):
            yield "fork"
        yield "fresh"

    def run(self, job: Job) -> Run:
        job, servers = self._with_options(job), self._servers
        # A colder route than the one that was asked for is always sound. A server's hash seed cannot be changed.
        if job.route == "swap" and not job.seed and (server := servers.for_swap(job)):
            run = self._run_forked(job, server, is_warm=True)
        elif job.route != "fresh" and not job.seed and (server := servers.for_cold_run(job)):
            run = self._run_forked(job, server, is_warm=False)
        else:
            run = self._run_fresh(job)
        run.interpreter = self._interpreter
        if job.contents and job.only is None and servers.objection:
            run.output = f"falsify: no warm process could be used, since {servers.objection}\n{run.output}"
        return run

    def inventory(self, job: Job) -> Inventory:
        return python_inventory(self._context, job, self.run)

    def close(self) -> None:
        self._servers.close()

    def _with_options(self, job: Job) -> Job:
        """The job with the further arguments that pytest needs to carry it out."""
        options = ["--continue-on-collection-errors"] if job.keep_going else []
        # mutmut keeps a copy of the tests beside the specs, which pytest would collect along with the real ones.
        options += ["--ignore=mutants"] if self._has_mutmut_copy and not job.suite.args else []
        return replace(job, suite=with_fields(job.suite, args=(*options, *job.suite.args)))

    def _run_forked(self, job: Job, server: Server, is_warm: bool) -> Run:
        launch.prepare(self._context, job)
        server.process.send(("run", (job.suite.args, is_warm and bool(job.contents))))
        end = server.process.finish(self._context.limits(job.seconds), self._is_done)
        run = _conclude(job, server.events.forked().gather(), end)
        run.startup_seconds = server.seconds if is_warm else 0.0
        if end.status is None:
            self.close()
        return run

    def _run_fresh(self, job: Job) -> Run:
        context = self._context
        if self._servers.is_starting:
            self.close()  # its events would mix with this run's
        launch.prepare(context, job)
        argv = [context.python, "-c", ENTRY, "fresh", *job.suite.args]
        env = launch.environment(context, job.suite) | seed_variables(job)
        end = process.execute(argv, env, context.tree.root, context.limits(job.seconds), self._is_done)
        events = Events(context.tree).gather()
        _require_pytest(context.python, events, end)
        return _conclude(job, events, end)


def _require_pytest(python: str, events: Events, end: End) -> None:
    if "no-pytest" in events.flags:
        raise FalsifyError(
            f"{python} has no pytest. Install it with `{python} -m pip install pytest`, or name the project's "
            "interpreter with `--python`."
        )
    if "process" not in events.flags and end.cause == "exit":
        said = end.output.strip().rpartition("\n")[2] or str(end)
        raise FalsifyError(f"{python} did not start as Python 3.10 or later ({said}). Name another with `--python`.")


def _conclude(job: Job, events: Events, end: End) -> Run:
    if job.cpu_seconds and end.status == -signal.SIGPROF:
        end, job = end._replace(cause="timeout"), replace(job, seconds=job.cpu_seconds)
    if events.turns:
        return _conclude_turns(job, events, end)
    report = _report(job, events, end)
    is_over = not report.unfinished
    ending, problem = read_ending(report, end, keep_going=job.keep_going, has_all=is_over, may_die=is_over)
    # Status 5 says only that there was no test. With chosen tests, a plugin may object to the others not having run.
    is_telling = end.cause == "exit" and end.status != 5
    exit_failed = end.status != 0 if is_telling and (job.only is None or end.status == 0) else None
    return events.to_run(
        ending=ending,
        problem=problem,
        output=end.output,
        seconds=end.seconds,
        limit=job.seconds,
        exit_failed=exit_failed,
    )


def _conclude_turns(job: Job, events: Events, end: End) -> Run:
    """With `repeats`, the run is that of the first turn. A turn that did not come to an end is left out."""
    whole = events.to_run(running={}, output=end.output, seconds=end.seconds, limit=job.seconds)
    turns = [
        with_fields(whole, results=results, load_errors=frozenset(load_errors)) for results, load_errors in events.turns
    ]
    for turn in turns:
        turn.collected, turn.output = list(turn.results), ""
        turn.exit_failed = False if (end.cause, end.status) == ("exit", 0) else None
    if job.turns:
        return with_fields(whole, results={}, turns=turns)
    return with_fields(turns[0], output=end.output, turns=turns[1:])


def _report(job: Job, events: Events, end: End) -> Report:
    """What the events say of how far pytest got."""
    report, has_begun = Report(), "begun" in events.flags
    is_complete = events.collected.keys() <= events.results.keys() or "stopped" in events.flags
    if not (has_begun and "collected" in events.flags and is_complete and not events.running):
        report.unfinished = f"pytest ended early ({end})"
    if events.broken_modules and not (job.keep_going and has_begun):
        path, text = next(iter(events.broken_modules.items()))
        report.unbuilt = f"pytest cannot collect {path}\n{last_lines(text)}"
    elif not has_begun and end.cause == "exit" and (end.status in _FAILED_START or events.did_not_load):
        report.unbuilt = f"pytest cannot start the suite\n{last_lines(end.output)}"
    return report
