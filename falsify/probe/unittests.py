"""Running unittest's or Django's tests, and writing each result to the journal that `results/journal.py` reads.

It is run as `python -m _falsify_probe.unittests`, with unittest's options, or `manage.py` or `django` and its own.
"""

from __future__ import annotations

import copy
import fnmatch
import json
import os
import runpy
import sys
import time
import traceback
import unittest
import unittest.util
from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

from . import breaks, failures, hits
from .channel import emit, read_job, settings

# Held in a tuple, out of reach of tests that patch `os` or freeze the clock.
_SYSTEM = (os.write, time.time, json.dumps)
_OUTCOMES = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "xfailed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
}


class Reporter:
    """Follows a run through its result object, whichever test runner made that."""

    def __init__(self) -> None:
        with open(os.environ.pop("FALSIFY_ORDERS"), encoding="ascii") as file:
            self.orders = json.load(file)
        self._journal = os.open(self.orders["journal"], os.O_WRONLY | os.O_APPEND)
        self._job = read_job()
        self._waiting: dict[int, tuple[str, Any]] = {}
        """Each chosen test that has no result yet, with its id, by its identity. Tests compare equal by name."""
        self._running: Any = None
        self._current: dict[str, Any] = {}
        """The result so far of the running test."""
        self._last = ""
        self._switcher = None
        if self._job.get("turns"):
            from .switching import Switcher

            breaks.start_over()  # only the turns are watched
            self._switcher = Switcher()
        self._search = None
        if os.path.exists(settings.home + "/questions"):
            from .inputs.session import Session

            self._search = Session()

    def write(self, event: str, **fields: object) -> None:
        write, now, dumps = _SYSTEM
        line = dumps({"event": event, "at": now(), **fields}, ensure_ascii=False)
        write(self._journal, line.encode(errors="replace") + b"\n")

    def load(self, loader: unittest.TestLoader, path: str, pattern: str | None) -> unittest.TestSuite:
        """The tests of a file, or those that unittest discovers in a folder."""
        place = os.path.normpath(os.path.join(settings.tree, path))
        if not os.path.isdir(place):
            return self._load_file(loader, path)
        # With no pattern given, a project whose files are named the other way round is not left with no test.
        for names in [pattern] if pattern else ["test*.py", "*_test.py"]:
            if (found := _discover(loader, place, names)).countTestCases():
                break
        return found

    def _load_file(self, loader: unittest.TestLoader, file: str) -> unittest.TestSuite:
        path = os.path.join(settings.tree, file.removesuffix(".py"))
        top = _import_root(os.path.dirname(path))
        name = os.path.relpath(path, top).removesuffix("/__init__").replace("/", ".")
        if top not in sys.path:
            sys.path.insert(0, top)
        try:
            __import__(name)
            if _file_of(name) != file:
                raise ImportError(f"`{name}` is also the name of {sys.modules[name].__file__}. Rename one of them.")
            return loader.loadTestsFromModule(sys.modules[name])
        except unittest.SkipTest as skip:
            emit("uncollected", file, False, str(skip))
        except Exception as error:
            breaks.examine(error)
            self.write("broken", file=file, reason=traceback.format_exc()[-failures.DETAIL_LIMIT :])
        return unittest.TestSuite()

    def take_over(self) -> None:
        """Have the outermost suite run only the chosen tests, and tell this reporter of them."""
        run = unittest.TestSuite.run

        def run_chosen(suite: Any, result: Any, debug: bool = False) -> Any:
            setattr(unittest.TestSuite, "run", run)  # noqa: B010
            self._choose(suite)
            result.failfast = self._job.get("fail_fast") and not self._job.get("already_red")
            for method in ("startTest", "stopTest", "addSubTest", *_OUTCOMES):
                setattr(result, method, self._listening(method, getattr(result, method)))
            if self._switcher:
                tests, self._waiting = list(self._waiting.values()), {}
                self._switcher.take_turns(self._job["turns"], partial(self._take_turn, tests, result))
            else:
                run(suite, result, debug)
            if self._search:
                self._search.answer()
            self.write("end")
            return result

        setattr(unittest.TestSuite, "run", run_chosen)  # noqa: B010

    def _take_turn(
        self, tests: list[tuple[str, Any]], result: Any, number: int, chosen: frozenset[str], is_watched: bool
    ) -> bool:
        """Run copies of the `chosen` tests, with their fixtures, and say whether they passed."""
        copies = [(name, copy.copy(test)) for name, test in tests if name in chosen]
        self._waiting = {id(test): (name, test) for name, test in copies}
        result._previousTestClass = None  # or the last turn's class would not be set up again
        breaks.watch(self._job["watch"] if is_watched else [])
        unittest.TestSuite(test for _, test in copies).run(result)
        breaks.start_over()
        emit("turn", number)
        self.write("turn")
        has_passed = bool(result.wasSuccessful())
        result.failures, result.errors, result.unexpectedSuccesses = [], [], []
        return has_passed

    def _choose(self, suite: Any) -> None:
        only, done, nodes = self.orders["only"], set(self.orders["done"]), self.orders["nodes"]
        chosen, deselected = None if only is None else set(only), []
        for holder, test in list(_tests_in(suite)):
            name = _id_of(test)
            narrowed = [node for node in nodes if node.partition("::")[0] == name.partition("::")[0]]
            is_in_suite = not narrowed or any(f"{name}::".startswith(f"{node}::") for node in narrowed)
            if _is_for_module(test):
                self._report_module(test)
            elif is_in_suite and chosen is not None and name not in chosen:
                deselected.append(name)
            elif is_in_suite and name not in done:
                self._waiting[id(test)] = name, test
                continue
            holder._tests = [other for other in holder._tests if other is not test]
        if deselected:
            emit("deselected", deselected)

    def _report_module(self, test: Any) -> None:
        name = test._testMethodName.replace(".", "/")
        files = [os.path.join(top, name + ending) for top in sys.path for ending in ("/__init__.py", ".py")]
        file = os.path.relpath(next(filter(os.path.isfile, files), f"{name}.py"), settings.tree)
        if hasattr(test, "_exception"):
            self.write("broken", file=file, reason=str(test._exception)[-failures.DETAIL_LIMIT :])
        else:
            emit("uncollected", file, False, "")

    def _listening(self, method: str, original: Callable[..., None]) -> Callable[..., None]:
        def listener(test: Any, *details: Any) -> None:
            if method == "startTest":
                self._start(test)
            elif method == "stopTest":
                self._stop(test)
            elif method == "addSubTest":
                if details[1]:
                    self._note(test, "failed", details[1])
            elif not hasattr(test, "test_case"):  # a skipped subtest does not skip its test
                self._note(test, _OUTCOMES[method], details[0] if details else "It passed, and was expected to fail.")
            original(test, *details)

        return listener

    def _start(self, test: Any) -> None:
        if id(test) in self._waiting:
            self._running = test
            self.write("start", test=self._waiting[id(test)][0])
            hits.start(self._waiting[id(test)][0])
            if self._search:
                self._search.start(self._waiting[id(test)][0], sys.modules.get(type(test).__module__), test)

    def _stop(self, test: Any) -> None:
        if self._search:
            self._search.stop()
        fields, self._current, self._running = self._current, {}, None
        if id(test) in self._waiting:
            self._last = self._waiting.pop(id(test))[0]
            hits.end(self._last)
            self.write("result", test=self._last, **(fields or {"outcome": "passed"}))

    def _note(self, test: Any, outcome: str, detail: Any) -> None:
        """`detail` is the exception of a failure, or else a reason.

        The fixtures of a class or module, and Django's of a test, report outside `startTest` and `stopTest`.
        """
        fields: dict[str, Any] = {"outcome": outcome, "reason": str(detail) if outcome == "skipped" else ""}
        held_up = [] if test is self._running else self._held_up_by(test)
        if outcome == "failed":
            phase = "call" if test is self._running else "setup" if held_up else "teardown"
            fields["failures"] = [*self._current.get("failures", ())[:20], self._describe(test, detail, phase)]
        if test is self._running:
            self._current = self._current if "failures" in self._current and outcome != "failed" else fields
        elif not held_up and self._last and outcome == "failed":
            self.write("late", test=self._last, failures=fields["failures"])
        for key in held_up:
            self.write("result", test=self._waiting.pop(key)[0], **fields)

    def _held_up_by(self, test: Any) -> list[int]:
        """The waiting tests that will not run now. A fixture is described as `setUpClass (tests.test_cart.Totals)`."""
        fixture, _, owner = str(test).removesuffix(")").partition(" (")
        owners = {owner} if fixture in ("setUpClass", "setUpModule") else set()
        return [
            key
            for key, (_, other) in self._waiting.items()
            if other is test or owners & {type(other).__module__, unittest.util.strclass(type(other))}
        ]

    def _describe(self, test: Any, detail: Any, phase: str) -> dict[str, str]:
        if isinstance(detail, str):
            return {"phase": phase, "message": detail}
        name = getattr(test, "_testMethodName", "")
        item = SimpleNamespace(name=name, function=getattr(type(test), name, None))
        return failures.describe(item, detail[1], phase, bool(self._job.get("statements")))


def _import_root(folder: str) -> str:
    """The folder from which the modules in `folder` are imported: that above their outermost package."""
    while os.path.exists(f"{folder}/__init__.py") and "." not in os.path.basename(folder):
        folder = os.path.dirname(folder)
    return folder


def _discover(loader: unittest.TestLoader, folder: str, pattern: str) -> unittest.TestSuite:
    """What `discover -s` finds in a folder. It enters only packages, so if that is nothing, each subfolder is tried."""
    found = loader.discover(folder, pattern, _import_root(folder))
    if all(_is_for_module(test) for _, test in _tests_in(found)):
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if _may_hold_tests(entry, pattern):
                found.addTest(_discover(loader, entry.path, pattern))
    return found


def _may_hold_tests(entry: os.DirEntry[str], pattern: str) -> bool:
    """`mutants` may have mutmut's copy of the tests, and `build` that of setuptools."""
    if not entry.is_dir(follow_symlinks=False) or entry.name.startswith(".") or entry.name in ("mutants", "build"):
        return False
    return any(fnmatch.filter(files, pattern) for _, _, files in os.walk(entry.path))


def _is_for_module(test: Any) -> bool:
    """Whether this is the loader's stand-in for a module that did not load, or is skipped."""
    return type(test).__module__ == "unittest.loader"


def _tests_in(suite: Any) -> Iterator[tuple[Any, Any]]:
    """Each test, with the suite that holds it."""
    for test in suite:
        yield from _tests_in(test) if isinstance(test, unittest.TestSuite) else [(suite, test)]


def _file_of(module: str) -> str:
    return os.path.relpath(getattr(sys.modules.get(module), "__file__", None) or module, settings.tree)


def _id_of(test: Any) -> str:
    if doctest := getattr(test, "_dt_test", None):
        return f"{os.path.relpath(doctest.filename or '.', settings.tree)}::{doctest.name}"
    name = getattr(getattr(test, "_testFunc", None), "__name__", test._testMethodName)
    return f"{_file_of(type(test).__module__)}::{type(test).__name__}::{name}"


def main() -> None:
    reporter = Reporter()
    reporter.take_over()
    if sys.argv[1:2] == ["manage.py"]:
        del sys.argv[0]
        runpy.run_path("manage.py", run_name="__main__")
        return
    if sys.argv[1:2] == ["django"]:
        del sys.argv[0]
        runpy.run_module("django", run_name="__main__", alter_sys=True)
        return

    class Program(unittest.TestProgram):
        def createTests(self, *args: Any, **keywords: Any) -> None:
            loader, orders = unittest.TestLoader(), reporter.orders
            loader.testNamePatterns = self.testNamePatterns or None
            self.test = unittest.TestSuite(reporter.load(loader, path, orders["pattern"]) for path in orders["paths"])

    Program()


if __name__ == "__main__":
    main()
