"""One module for each structural edit of Python. A spec pays only for the imports of those that it uses."""

from importlib import import_module
from typing import Protocol, cast

from falsify.languages.python.model import Match, Rewrite
from falsify.languages.source import Source
from falsify.model import Edit


class PythonKind(Protocol):
    """What such a module has. One that looks for a single snippet also has `search(edit, index)`."""

    def check(self, edit: Edit) -> object:
        """Raises BadSnippet."""

    def locate(self, edit: Edit, source: Source) -> list[Match]:
        """The places that the edit changes. Raises Stale."""

    def rewrite(self, edit: Edit, source: Source, match: Match) -> Rewrite:
        """What the edit does at one of those places. Raises Stale."""


def of(edit: Edit) -> PythonKind:
    return cast(PythonKind, import_module(f"{__name__}.{edit.kind}"))
