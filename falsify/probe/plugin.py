"""The pytest plugin: it streams each test's result, and turns off the options that would hide a failure or stall.

Under xdist it reports from the workers, where the exceptions are. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import gc
import os
import signal
import sys
import time
from collections.abc import Callable, Generator
from functools import cache
from types import FunctionType
from typing import Any

import pytest

from . import audit, breaks, builtin_plugins, failures, hits
from .channel import emit, is_within, read_job, settings
from .turns import Turns

SEED = 1
_FORCED: dict[str, object] = {
    "maxfail": 0,
    "lf": False,
    "failedfirst": False,
    "newfirst": False,
    "stepwise": False,
    "stepwise_skip": False,
    "stepwise_reset": False,
    "usepdb": False,
    "trace": False,
    "looponfail": False,
    "testmon": False,
    "picked": None,
    "cov_fail_under": 0,
    "tbstyle": "no",  # `failures` writes the tracebacks
    "showlocals": False,
    "fulltrace": False,
    "color": "no",
    "no_header": True,
}
_ID = pytest.StashKey[str]()  # a dict by item would not do: xdist changes the node id, by which items are hashed
_WHILE_IMPORTING = (1_000_000, 10, 10)
_thresholds: list[tuple[int, int, int]] = []
_PROGRESS_HOOKS = ("pytest_runtest_logstart", "pytest_runtest_logreport", "pytest_runtest_logfinish")


class Forked:
    """Set by `server`, in each process that it forks."""

    leave: Callable[[int], None] | None = None
    on_capture: Callable[[], None] | None = None
    """Given in a process that is to become a server, until it has."""
    on_collected: Callable[[list[pytest.Item]], None] | None = None
    """Given if that is to be after collection. It returns in each fork."""


def delay_collector() -> None:
    """Spare Python's garbage collector until the tests are collected. Imports make many objects and little garbage."""
    _thresholds.append(gc.get_threshold())
    gc.set_threshold(*_WHILE_IMPORTING)


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    # This hook comes before any other plugin or conftest can import the project.
    pluginmanager.register(reporter := Reporter(), "falsify-reporter")
    if audit.before_project:  # it will pause there, and each fork has a job of its own
        audit.before_project.append(lambda: reporter.take_job(pluginmanager))
    else:
        reporter.take_job(pluginmanager)


def _id_of(item: pytest.Item) -> str:
    return item.stash.get(_ID, item.nodeid)


class Reporter:
    def __init__(self) -> None:
        self.job = read_job()
        self.reports: list[Any] = []
        self.attempts = 0
        self.failed_once = False
        self.environment = _environment()

    def take_job(self, plugins: pytest.PytestPluginManager) -> None:
        """Get ready for the present job, before the project is imported."""
        self.job = read_job()
        if self.job["watch_collection"]:
            breaks.watch(self.job["watch"])
        hits.follow_pytest(plugins, _id_of)
        if self.job["turns"] or self.job["repeats"]:
            plugins.register(Turns(self.job, _id_of), "falsify-turns")

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        if Forked.on_capture:
            Forked.on_capture()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, Any]:
        options, seed = _force(config), SEED + self.job["seed"]
        if options.get("randomly_seed") in ("default", "last"):
            options["randomly_seed"] = seed
        if str(options.get("random_order_seed")).startswith("default:"):
            options["random_order_seed"] = f"default:{seed}"
        if options.get("hypothesis_seed", SEED) is None:
            options["hypothesis_seed"] = str(seed)
        if options.get("basetemp") and not is_within(os.path.realpath(options["basetemp"]), settings.home):
            options["basetemp"] = None  # pytest empties it, and all runs would share it
        if config.pluginmanager.has_plugin("cacheprovider"):
            cache = os.path.expandvars(os.path.expanduser(config.getini("cache_dir")))
            if not is_within(os.path.realpath(config.rootpath / cache), settings.home):
                config._inicache["cache_dir"] = settings.tree + "/.pytest_cache"  # or it would outlive the run
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        _force(session.config)  # again, after the conftests have had their say
        plugins = session.config.pluginmanager
        if Forked.on_capture and plugins.has_plugin("dsession"):
            os._exit(0)  # xdist collects in its workers, so there is nothing here to fork
        for name in ("lfplugin", "nfplugin"):  # they would only write a cache that no later run may read
            if plugins.has_plugin(name):
                plugins.unregister(name=name)
        terminal = plugins.get_plugin("terminalreporter")
        if type(terminal).__module__ == "_pytest.terminal" and not plugins.has_plugin("dsession"):
            # Its line of dots takes a tenth of a quick test's time. The log gets our own account.
            plugins.unregister(terminal)
            vars(terminal).update(dict.fromkeys(_PROGRESS_HOOKS))
            vars(terminal)["summary_stats"] = lambda: None
            plugins.register(terminal, "terminalreporter")

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        emit("positional", list(map(str, session.config.option.file_or_dir)))
        builtin_plugins.restore()
        audit.enter_project()  # which tests are collected depends on the job

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        # Taken now, before xdist appends a group; and from the path, since pytest's rootdir may not be the project's.
        name = item.nodeid.partition("::")[2].replace(settings.mirror, "").replace(settings.home, "")
        item.stash[_ID] = _from_root(item.path) + (f"::{name}" if name else "")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        report = yield
        if not report.passed:
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
            emit("uncollected", _from_root(collector.path), report.failed, str(reason)[-failures.DETAIL_LIMIT :])
        return report

    @pytest.hookimpl(tryfirst=True, specname="pytest_make_collect_report")
    def pytest_pass_over_other_modules(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        """In a run of chosen tests, import only the test modules that hold them, or that the arguments look into."""
        if not self.job["only"] or Forked.on_collected or not isinstance(collector, pytest.Module):
            return None
        named = [argument for argument in collector.config.args if "::" in argument]
        if any(test.partition("::")[0].endswith(collector.path.name) for test in (*self.job["only"], *named)):
            return None
        return pytest.CollectReport(collector.nodeid, "passed", None, [])

    @pytest.hookimpl(tryfirst=True, specname="pytest_pycollect_makeitem")
    def pytest_pass_over_other_functions(self, collector: pytest.Module, name: str, obj: object) -> list[Any] | None:
        """Likewise, make no tests of the other test functions, which may have thousands of cases."""
        if not self.job["only"] or Forked.on_collected or type(obj) is not FunctionType:
            return None
        is_wanted = any(name in test for test in (*self.job["only"], *collector.config.args))
        is_wanted |= _from_root(collector.path) in self.job["only"]  # to see whether the module can be collected
        return None if is_wanted or not collector.funcnamefilter(name) else []

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if _thresholds and gc.get_threshold() == _WHILE_IMPORTING:
            gc.set_threshold(*_thresholds.pop())
        if _environment() != self.environment:
            emit("environment")
        if not Forked.on_collected:
            self._choose(session, self._index(session.items))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        _remember_hook_proxies(session)
        if Forked.on_collected:
            if session.testsfailed and not session.config.option.continue_on_collection_errors:
                os._exit(0)
            places = self._index(session.items)
            Forked.on_collected(session.items)
            self.job = read_job()
            self._choose(session, places)
        emit("begun")
        is_orderly = True
        try:
            return (yield)
        except BaseException as error:
            is_orderly = isinstance(error, session.Failed)
            raise
        finally:
            if not hasattr(session.config, "workerinput"):
                os.close(os.open(settings.home + "/done", os.O_CREAT))
            is_short = Forked.on_collected or self.job["only"] is not None
            if is_orderly and is_short and Forked.leave and _only_pytest_is_left(session.config):
                session._setupstate.teardown_exact(None)  # the fixtures that an early stop has left
                Forked.leave(int(session.testsfailed > 0))

    def _index(self, items: list[pytest.Item]) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, item in enumerate(items):
            if _ID not in item.stash:  # made by a plugin
                self.pytest_itemcollected(item)
            places.setdefault(item.stash[_ID], []).append(place)
        return places

    def _choose(self, session: pytest.Session, places: dict[str, list[int]]) -> None:
        if (only := self.job["only"]) is not None:
            if not only:
                emit("deselected", list(places))
            # The id of a case may come from the clock, or from the mutated source.
            if renamed := {_function_of(test) for test in only if test not in places}:
                only = only | {test for test in places if _function_of(test) in renamed}
            chosen = sorted(place for test in only for place in places.get(test, ()))
            session.items[:] = [session.items[place] for place in chosen]
        emit("collected", [item.stash[_ID] for item in session.items])

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        test, started = _id_of(item), _now()
        if self.job["cpu_seconds"]:  # its signal ends the process, even in a loop of compiled code
            signal.setitimer(signal.ITIMER_PROF, self.job["cpu_seconds"])
        self.reports, self.attempts, self.failed_once = [], 0, False
        breaks.watch(self.job["watch"])  # again for each test, since a coverage plugin may take the tracer back
        emit("start", test, started)
        result = yield
        if self.job["cpu_seconds"]:
            signal.setitimer(signal.ITIMER_PROF, 0)
        outcome, reason = _outcome(self.reports)
        if outcome:
            found = [_failure(report) for report in self.reports if report.failed]
            reran = self.failed_once and self.attempts > 1
            emit("result", test, outcome, reason, found[:20], reran, _now() - started)
        if outcome == "failed" and self.job["fail_fast"] and test not in self.job["already_red"]:
            emit("stopped")
            item.session.shouldfail = "falsify has seen enough"
        return result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self) -> Generator[None, Any, Any]:
        self.attempts += 1
        self.reports = []
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        if self.job["watch"]:
            sys.settrace(None)  # making a report is slow under a tracer
        if call.excinfo is not None:
            # `failures` writes the traceback. pytest's filter for its own would look at each frame's file.
            vars(item)["_traceback_filter"] = lambda excinfo: excinfo.traceback[-1:]
        report = yield
        self.failed_once |= report.failed
        if report.failed and call.excinfo is not None:
            report.falsify = failures.describe(item, call.excinfo.value, call.when, self.job["statements"])
        breaks.watch(self.job["watch"])
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.reports.append(report)


def _remember_hook_proxies(session: pytest.Session) -> None:
    """pytest works out nine times a test which conftests apply, which changes only if one more is registered."""
    work_out, conftests = session.gethookproxy, getattr(session.config.pluginmanager, "_conftest_plugins", None)
    known: dict[tuple[object, int], Any] = {}

    def gethookproxy(path: os.PathLike[str]) -> Any:
        key = path, len(conftests or ())
        if key not in known:
            known[key] = work_out(path)
        return known[key]

    if conftests is not None:
        vars(session)["gethookproxy"] = gethookproxy


@cache
def _from_root(path: os.PathLike[str]) -> str:
    return os.path.relpath(path, settings.tree)


def _function_of(test: str) -> tuple[str, str]:
    path, _, name = test.partition("::")
    return path, name.partition("[")[0]


def _force(config: pytest.Config) -> dict[str, Any]:
    # A plugin that starts before the options are parsed in full, as pytest-cov does, keeps the early ones.
    for options in (vars(config.known_args_namespace), vars(config.option)):
        options.update({name: value for name, value in _FORCED.items() if name in options})
    return options


def _only_pytest_is_left(config: pytest.Config) -> bool:
    """Whether no plugin or conftest has anything to do at the end. pytest's own summary is of no use here."""
    hooks = (config.hook.pytest_sessionfinish, config.hook.pytest_unconfigure)
    return all(each.function.__module__.startswith("_pytest.") for hook in hooks for each in hook.get_hookimpls())


def _now(clock: Callable[[], float] = time.monotonic) -> float:
    return clock()  # bound early, since tests freeze time


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}


def _outcome(reports: list[Any]) -> tuple[str, str]:
    """Fold a test's reports into its outcome and the reason for a skip. No outcome means that it never ended."""
    if any(report.when not in ("setup", "call", "teardown") for report in reports):
        return "", ""  # how pytest-forked reports a crash
    if any(report.failed for report in reports):
        return "failed", ""
    for report in reports:
        if hasattr(report, "context"):  # a subtest
            continue
        if hasattr(report, "wasxfail"):
            return "xfailed" if report.skipped else "xpassed", str(report.wasxfail)
        if report.skipped:
            return "skipped", str(report.longrepr[2] if isinstance(report.longrepr, tuple) else "")
        if report.when == "call" and report.passed:
            return "passed", ""
    return "", ""


def _failure(report: Any) -> dict[str, str]:
    failure = dict(getattr(report, "falsify", None) or {})
    if not failure:  # no exception: a strict xfail that passed, or a plugin's own finding
        text = str(report.longreprtext)[: failures.DETAIL_LIMIT]
        failure = {"phase": str(report.when), "kind": "", "message": text, "detail": text}
    failure["output"] = "\n".join(f"{title}:\n{text[-failures.DETAIL_LIMIT :]}" for title, text in report.sections)
    return failure
