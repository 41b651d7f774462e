"""The edits that work in a file of any kind. A language makes the others."""

from importlib import import_module
from typing import Protocol, cast

from falsify.languages.workspace import Workspace
from falsify.model import Edit


class Kind(Protocol):
    """What the module of one kind of edit has."""

    def check(self, edit: Edit) -> object:
        """Raises BadSnippet."""

    def apply(self, edit: Edit, workspace: Workspace) -> None:
        """Raises Stale."""


def kind_of(edit: Edit) -> Kind | None:
    """The module that makes this edit, or None if that is up to the file's language."""
    return cast(Kind, import_module(f"{__name__}.{edit.kind}")) if edit.kind in ("patch", "revert", "text") else None
