"""Switching one mutant after another on and off in a process that has loaded the unmutated code."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from importlib.machinery import SourceFileLoader
from pathlib import Path

from . import audit, children, swap
from .channel import settings


class Switcher:
    """Make it before the project is imported.

    Any function may be swapped, whatever it has done before: a turn only has to repeat a failure that the whole mutant
    has given.
    """

    def __init__(self) -> None:
        self._history = swap.History(is_strict=False)
        self._stocked: dict[str, int] | None = None
        """`audit.loads` when the loaded functions were last looked for. A test may import more."""

    def take_turns(
        self,
        turns: Iterable[tuple[frozenset[str], dict[str, bytes], bool]],
        run: Callable[[int, frozenset[str], bool], bool],
    ) -> None:
        """`turns` are as in `runners.base.Turn`. `run(number, tests, is_watched)` says whether the tests passed."""
        passed: set[frozenset[str]] = set()
        planned: tuple[dict[str, bytes], swap.Plan] = ({}, [])
        for number, (tests, contents, is_watched) in enumerate(turns):
            if contents != planned[0]:
                planned = contents, self._plan(contents) if contents else []
            undo, originals = swap.apply(planned[1]), _write(contents if children.started else {})
            loads = dict(audit.loads)
            is_green = run(number, tests, is_watched)
            swap.apply(undo)
            _write(originals)
            if originals and audit.loads != loads:
                return  # this process may have imported a mutant, which cannot be switched off
            if not contents and is_green:
                passed.add(tests)
            elif not contents and tests in passed:
                return  # something has been left behind, which could spoil the turns that follow

    def _plan(self, contents: dict[str, bytes]) -> swap.Plan:
        if self._stocked != audit.loads:
            self._history.take_stock()
            self._stocked = dict(audit.loads)
        try:
            return self._history.plan(contents)
        except swap.Unsound:
            return []  # so the tests pass, and the mutant gets a process of its own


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
