"""One run of the search: record during the tests, then answer falsify's questions. It is also the pytest plugin.

The questions are in the file `questions` of the worker's folder. Each answer is appended to `answers` as it is ready.
"""

from __future__ import annotations

import builtins
import marshal
import os
import time
import traceback
import unittest
from collections.abc import Generator
from contextlib import suppress
from typing import Any

from .. import forking
from ..channel import receive, send, settings
from . import outcomes, sandbox, versions
from .recording import Recorder
from .search import Corpus, Search
from .source import Source
from .writing import Style, Writer

QUESTION_SECONDS = 20.0
"""Of processor time, after which the process is taken to be stuck."""


class Session:
    def __init__(self) -> None:
        with open(settings.home + "/questions", "rb") as file:
            orders = marshal.load(file)
        self._deadline, self._machine = orders["deadline"], orders["machine"]
        self._files = {f"{settings.tree}/{path}": each for path, each in orders["files"].items()}
        self._sources = {path: Source(path, each["source"]) for path, each in self._files.items()}
        self._unanswered = sum(len(each["questions"]) for each in self._files.values())
        self._recorder = Recorder(self._sources)
        self._tests: dict[str, tuple[Any, bool]] = {}

    def start(self, test: str, module: object, instance: object) -> None:
        self._tests[test] = module, isinstance(instance, unittest.TestCase)
        self._recorder.start(test)

    def stop(self) -> None:
        self._recorder.stop()

    def answer(self) -> None:
        """A question that ends its process is left without an answer, and a new process takes the rest."""
        for path, file in self._files.items():
            waiting, functions = file["questions"], versions.live_functions(path)
            while waiting and self._recorder.calls[path] and time.monotonic() < self._deadline:
                reader, writer = os.pipe()
                if not (pid := forking.fork()):
                    os.close(reader)
                    self._serve(path, waiting, functions, writer)
                os.close(writer)
                count = self._pass_on(reader)
                os.waitpid(pid, 0)
                self._unanswered -= count or len(waiting)
                waiting = waiting[count:] if count else []

    def _pass_on(self, reader: int) -> int:
        """Return how many questions the process has begun."""
        begun = set()
        with open(settings.home + "/answers", "ab", buffering=0) as answers, open(reader, "rb"):
            while (message := receive(reader)) is not None:
                send(answers.fileno(), message)
                begun.add(message["key"])
        return len(begun - {""})

    def _serve(self, path: str, questions: list[dict[str, Any]], functions: list[Any], writer: int) -> None:
        try:
            vars(builtins)["__falsify_hit__"] = outcomes.hits
            versions.install()
            if not sandbox.enter(writer, **self._machine):
                return
            sandbox.end_after(QUESTION_SECONDS)
            tests = self._files[path]["tests"]
            calls = (call for call in self._recorder.calls[path].values() if call.test in tests)
            corpus = Corpus(self._sources[path], calls, functions, questions)
            for question in questions:
                if time.monotonic() < self._deadline:
                    send(writer, {"key": question["key"], "is_doubtful": True})  # in case no answer follows
                    sandbox.end_after(QUESTION_SECONDS)
                    started, answer = time.process_time(), self._answer(corpus, question)
                    send(writer, {"key": question["key"], **answer, "seconds": time.process_time() - started})
                    self._unanswered -= 1
        except BaseException:
            send(writer, {"key": "", "trouble": traceback.format_exc()})
        finally:
            os._exit(0)

    def _answer(self, corpus: Corpus, question: dict[str, Any]) -> dict[str, Any]:
        """The fields of a `falsify.inputs.asking.Answer`."""
        try:
            search = Search(corpus, question, self._share())
        except (Exception, sandbox.Stopped):
            return {"trouble": f"the other version does not load in the sandbox\n{traceback.format_exc()}"}
        search.run()
        if found := search.best:
            test = found.input.recorded.test
            writer = Writer(self._style(test))
            suggestion = writer.suggestion(found.input.call, found.input.outcome, found.other, found.contrast)
            # The test will run outside the sandbox, and without whatever the other tests have cached or patched.
            fresh = corpus.versions.fresh if suggestion.body else None
            if fresh and outcomes.run(fresh, found.input.call).how == "effect":
                suggestion = suggestion._replace(body=[])
            return {**suggestion._asdict(), "test": test, "function": found.input.call.head}
        caught = []
        for place, data in enumerate(question["breaks"]):
            with suppress(Exception, sandbox.Stopped):  # it does not load
                caught += [place] if search.catches(data) else []
        reached = sorted({slot for each in search.agreed for slot in each.slots})
        return {"agreed": len(search.agreed), "is_doubtful": search.is_doubtful, "caught": caught, "reached": reached}

    def _share(self) -> float:
        """When the present question's time is up. It may take two equal shares, since many need next to none."""
        now = time.monotonic()
        return now + float(self._deadline - now) * min(1, 2 / self._unanswered)

    def _style(self, test: str) -> Style:
        module, is_unittest = self._tests[test]
        names = getattr(module, "__dict__", {})
        with suppress(KeyError, OSError), open(names["__file__"], "rb") as file:
            text = file.read()
            return Style(names, "'" if text.count(b"'") > text.count(b'"') else '"', is_unittest)
        return Style(names, is_unittest=is_unittest)


def pytest_configure(config: Any) -> None:
    import pytest

    from .. import plugin

    vars(config.option).update({"dist": "no"} if hasattr(config.option, "dist") else {})

    class Hooks:
        def pytest_collection_finish(self) -> None:
            self.session = Session()  # no sooner, since runs with other questions may be forked before collection

        @pytest.hookimpl(wrapper=True, trylast=True)
        def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, Any]:
            self.session.start(
                item.stash.get(plugin._ID, item.nodeid), getattr(item, "module", None), getattr(item, "instance", None)
            )
            try:
                return (yield)
            finally:
                self.session.stop()

        @pytest.hookimpl(wrapper=True, trylast=True)
        def pytest_runtestloop(self) -> Generator[None, Any, Any]:
            result = yield
            self.session.answer()
            return result

    config.pluginmanager.register(Hooks(), "falsify-inputs")
