"""Running tests several times in one pytest process: as they are, or with one mutant after another switched on.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pytest

from . import breaks
from .channel import emit
from .switching import Switcher


class Turns:
    """A plugin that stands in for pytest's loop over the tests. Make it before the project is imported."""

    def __init__(self, job: dict[str, Any], id_of: Callable[[pytest.Item], str]) -> None:
        self._job, self._id_of = job, id_of
        self._watched = job["watch"]
        self._switcher = Switcher() if job["turns"] else None
        self._saved: dict[pytest.Item, list[tuple[Any, Any]]] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        config = session.config
        is_distributed = config.pluginmanager.has_plugin("dsession") or hasattr(config, "workerinput")
        if is_distributed or (session.testsfailed and not config.option.continue_on_collection_errors):
            return None
        if self._switcher:
            ids = [(self._id_of(item), item) for item in session.items]

            def run(number: int, tests: frozenset[str], is_watched: bool) -> bool:
                failures = session.testsfailed
                self._take_turn(number, [item for test, item in ids if test in tests], is_watched)
                return session.testsfailed == failures

            self._switcher.take_turns(self._job["turns"], run)
        else:
            for number in range(1 + self._job["repeats"]):
                self._take_turn(number, session.items, is_watched=not number)
        return True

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
