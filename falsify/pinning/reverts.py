"""Copies of the files that `revert` edits go back to, so that a spec outlives a squash merge and a shallow clone."""

from collections.abc import Iterable

from falsify.model import Edit, Project
from falsify.scratch.sources import REVERTS, Folder, kept_copy
from falsify.system import git

_ATTRIBUTES = b"# Old files for `revert` edits. Their bytes must not change.\n*.txt -text linguist-generated\n"


def copies(project: Project, changes: Iterable[Edit]) -> dict[str, bytes]:
    """The files to write for these edits, by their paths from the root."""
    sources = Folder(project.root, project.root)
    found: dict[str, bytes] = {}
    for edit in changes:
        if edit.kind == "revert" and edit.file:
            found |= copy_of(project, edit, sources.at_revision(edit.args[0], edit.file))
    return found


def copy_of(project: Project, edit: Edit, data: bytes | None) -> dict[str, bytes]:
    """The files that make `data` the contents of the edit's file at its revision."""
    name = kept_copy(edit.args[0], edit.file or "")
    if name is None or data is None or _is_filtered(project, edit.file or ""):
        return {}
    attributes = f"{REVERTS}/.gitattributes"
    return {name: data} | ({} if (project.root / attributes).exists() else {attributes: _ATTRIBUTES})


def _is_filtered(project: Project, path: str) -> bool:
    """A copy of a file that git encrypts, as with git-crypt, would be committed in the clear."""
    return git.paths(project.root, "check-attr", "-z", "filter", "--", path)[-1:] not in (["unspecified"], ["unset"])
