"""How the engine's users tell of their progress, without knowing how it is shown."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol


class Progress(Protocol):
    def advance(self, name: str, verdict: str) -> None: ...

    def say(self, sentence: str) -> None: ...


ProgressFactory = Callable[[int, str], AbstractContextManager[Progress]]
"""Makes a progress from a total and a label."""


class _Silent:
    def advance(self, name: str, verdict: str) -> None:
        pass

    def say(self, sentence: str) -> None:
        pass


@contextmanager
def silent(total: int, label: str) -> Iterator[Progress]:
    yield _Silent()
