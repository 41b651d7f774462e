"""An edit that someone made by hand, read from its diff."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from falsify import languages
from falsify.languages import diff, patchfile
from falsify.model import Edit, Project
from falsify.model.errors import FalsifyError
from falsify.model.words import some
from falsify.pinning.overlay import Overlay
from falsify.runners import registry
from falsify.scratch.sources import Folder
from falsify.system import git

_NAME = "the diff"
_OWN_FILE = re.compile(r"(^|/)(mutants/[^/]*\.(toml|diff)|reports/falsify\.(json|md))$")
_OPPOSITE = {"+": "-", "-": "+", " ": " "}


class HandEdit(NamedTuple):
    """`sources` is the project without the edit, which differs from the working tree if `is_in_place`."""

    patch: bytes
    mutation: languages.Mutation
    sources: languages.Sources
    is_in_place: bool


def read(project: Project, patch: bytes) -> HandEdit:
    """Parse a diff, and find out whether the working tree has it applied. Raises Stale if it fits in neither way."""
    if not patch.strip():
        raise FalsifyError("the diff is empty. Make the edit and pipe `git diff`, or `git diff HEAD` if it is staged.")
    tree = Folder(project.root, project.root)
    parts = patchfile.parse(_NAME, patch)
    _refuse_other_work([part.new_path or part.paths[0] for part in parts])
    only_modifies = all(part.hunks and part.paths and not part.new_path and not part.removes for part in parts)
    # In a project below the top of its repository, git's paths start too high.
    prefix = git.ask(project.root, "rev-parse", "--show-prefix") or ""
    hashes = [found.decode() for found in re.findall(rb"(?m)^index \w+\.\.(\w+)", patch)]
    if only_modifies and prefix and all(part.paths[0].startswith(prefix) for part in parts):
        parts = [part._replace(paths=[part.paths[0].removeprefix(prefix)]) for part in parts]
        patch = _written(parts, tree, backwards=False)

    undone = None
    with suppress(languages.Stale):
        undone = _applied(_written(parts, tree, backwards=True), tree).files if only_modifies else None
    if not undone or not all(_looks_edited(project, path, change, hashes) for path, change in undone.items()):
        try:
            return HandEdit(patch, _applied(patch, tree), tree, False)
        except languages.Stale:
            if not undone:
                raise
    original = Overlay(tree, {path: change.after for path, change in undone.items()})
    return HandEdit(patch, _applied(patch, original), original, True)


def _refuse_other_work(paths: Sequence[str]) -> None:
    """Raise FalsifyError for a diff that holds more than the break.

    A plain `git diff` has all uncommitted work, and following the advice to undo the edit would lose that.
    """
    others = [path for path in paths if _OWN_FILE.search(path)]
    if not all(map(_is_test, paths)):
        others += filter(_is_test, paths)
    if others:
        raise FalsifyError(
            f"the diff changes {some(others, 3)}, which can hardly be part of the break. Give only the broken file, "
            "as in `git diff FILE | falsify add --diff -`."
        )


def _is_test(path: str) -> bool:
    return any(framework.is_test_code(path) for framework in registry.BUILT_IN.values())


def _applied(patch: bytes, sources: languages.Sources) -> languages.Mutation:
    return languages.resolve([Edit("patch", (_NAME,))], Overlay(sources, {_NAME: patch}))


def _looks_edited(project: Project, path: str, undoing: languages.FileChange, hashes: Sequence[str]) -> bool:
    """Whether a file has the edit already, since a short diff can fit both ways.

    git's hashes settle it. Without them, the file has the edit if the lines that it adds are there.
    """
    if hashes:
        # Only git knows the repository's hash function, and how it converts line endings.
        return (git.ask(project.root, "hash-object", "--", path) or "").startswith(tuple(hashes))
    return (undoing.before or b"").count(b"\n") > (undoing.after or b"").count(b"\n")


def _written(parts: Sequence[patchfile.FilePatch], tree: languages.Sources, backwards: bool) -> bytes:
    """The diff again, with paths from the project root. Backwards, it leaves modes alone."""
    lines = []
    for part in parts:
        path = next((path for path in part.paths if tree.read(path) is not None), part.paths[0])
        names = tuple(diff.quoted_path(prefix + path).encode() for prefix in ("a/", "b/"))
        if part.mode and not backwards:
            lines += [
                b"diff --git %b %b" % names,
                b"old mode 100%o" % (part.mode ^ 0o111),
                b"new mode 100%o" % part.mode,
            ]
        lines.append(b"--- %b\n+++ %b" % names)
        drift = 0
        for hunk in part.hunks:
            old, new = (sum(line.sign != other for line in hunk.lines) for other in "+-")
            extents = [(hunk.start + bool(old), old), (hunk.start + drift + bool(new), new)]
            lines.append(b"@@ -%d,%d +%d,%d @@" % (*extents[backwards], *extents[not backwards]))
            drift += new - old
            for line in hunk.lines:
                lines.append((_OPPOSITE[line.sign] if backwards else line.sign).encode() + line.text)
                lines += [] if line.ends else [b"\\ No newline at end of file"]
    return b"\n".join(lines) + b"\n"
