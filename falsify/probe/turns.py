"""Running tests several times in one pytest process: as they are, or with one mutant after another switched on.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

import pytest

from . import audit, breaks, children, swap
from .channel import emit, settings


class Turns:
    """A plugin that stands in for pytest's loop over the tests. Make it before the project is imported."""

    def __init__(self, job: dict[str, Any], id_of: Callable[[pytest.Item], str]) -> None:
        self._job, self._id_of = job, id_of
        self._watched = job["watch"]
        self._history = swap.History() if job["turns"] else None
        self._saved: dict[pytest.Item, list[tuple[Any, Any]]] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        config = session.config
        is_distributed = config.pluginmanager.has_plugin("dsession") or hasattr(config, "workerinput")
        if is_distributed or (session.testsfailed and not config.option.continue_on_collection_errors):
            return None
        if self._history:
            self._switch(self._history, session)
        else:
            for number in range(1 + self._job["repeats"]):
                self._take_turn(number, session.items, is_watched=not number)
        return True

    def _switch(self, history: swap.History, session: pytest.Session) -> None:
        history.end_collection()
        history.overlook_use()  # the failure must match one that the whole mutant has given
        history.take_stock()
        ids = [(self._id_of(item), item) for item in session.items]
        passed: set[frozenset[str]] = set()
        planned: tuple[dict[str, bytes], swap.Plan] = ({}, [])
        for number, (tests, contents, is_watched) in enumerate(self._job["turns"]):
            if contents != planned[0]:
                planned = contents, _plan(history, contents)
            undo, originals = swap.apply(planned[1]), _write(contents if children.started else {})
            failures, loads = session.testsfailed, dict(audit.loads)
            self._take_turn(number, [item for test, item in ids if test in tests], is_watched)
            swap.apply(undo)
            _write(originals)
            if originals and audit.loads != loads:
                return  # this process may have imported a mutant, which cannot be switched off
            if not contents and session.testsfailed == failures:
                passed.add(tests)
            elif not contents and tests in passed:
                return  # something has been left behind, which could spoil the turns that follow

    def _take_turn(self, number: int, items: list[pytest.Item], is_watched: bool) -> None:
        breaks.start_over()
        self._job["watch"] = self._watched if is_watched else ()
        for item, following in zip(items, [*items[1:], None], strict=False):
            self._renew(item)
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        emit("turn", number)

    def _renew(self, item: Any) -> None:
        """Undo what running a test does to its item: to a doctest's names, and to its parameters."""
        item._report_sections.clear()
        if item not in self._saved:
            containers = _containers(list(item.callspec.params.values()) if hasattr(item, "callspec") else [])
            containers += [item.dtest.globs] if hasattr(item, "dtest") else []
            self._saved[item] = [(each, each.copy()) for each in containers]
            return
        for container, contents in self._saved[item]:
            if not _holds_the_same(container, contents):
                container.clear()
                (container.extend if type(container) is list else container.update)(contents)


def _holds_the_same(one: Any, other: Any) -> bool:
    """By identity, since comparing values could run the project's code."""
    pairs = [(one, other), *([(one.values(), other.values())] if type(one) is dict else [])]
    return all(list(map(id, left)) == list(map(id, right)) for left, right in pairs)


def _containers(values: list[Any]) -> list[Any]:
    """The plain lists, dicts and sets among these values, at any depth."""
    seen = {}
    for value in values:
        if type(value) in (list, dict, set, tuple) and id(value) not in seen:
            seen[id(value)] = value
            values += value.values() if type(value) is dict else value
    return [value for value in seen.values() if type(value) is not tuple]


def _write(contents: dict[str, bytes]) -> dict[str, bytes]:
    """Put these files in the tree, for the programs that the tests start. Returns what they held."""
    before = {}
    for path, data in contents.items():
        file = Path(settings.tree, path)
        before[path] = SourceFileLoader("", str(file)).get_data(str(file))  # which is not reading it as text
        file.write_bytes(data)
        for bytecode in file.parent.glob(f"__pycache__/{file.stem}.*"):  # an edit may keep the size and the time
            bytecode.unlink()
    return before


def _plan(history: swap.History, contents: dict[str, bytes]) -> swap.Plan:
    try:
        return history.plan(contents)
    except swap.Unsound:
        return []  # so the tests pass, and the mutant gets a process of its own
