"""`revert`: a file as it was at a git revision. With `in`, the file's language puts back the one def."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import TypeVar

from falsify.languages.choosing import pick, where
from falsify.languages.diff import changed_ranges, split_lines
from falsify.languages.language import language_in, required
from falsify.languages.model import BadSnippet, Stale
from falsify.languages.source import Source, load
from falsify.languages.splices import Splice
from falsify.languages.workspace import Workspace
from falsify.model import Edit

T = TypeVar("T")


def check(edit: Edit) -> None:
    if not edit.args[0].strip():
        raise BadSnippet("`revert` is empty, and takes a git revision such as `HEAD~1`.")


def apply(edit: Edit, workspace: Workspace) -> None:
    data = _former_bytes(edit, workspace)
    if edit.scope:
        required(workspace.target(edit).source).apply(edit, workspace)
        return
    draft = workspace.draft(edit.file or "")
    now, then = draft.source, load(draft.path, data)
    language = language_in(now) if draft.data is not None else None
    if data == draft.data or (language and language.same(now, then)):
        raise _as_it_was(edit)
    lines, old_lines = split_lines(now.text), split_lines(then.text)
    starts = [0, *accumulate(map(len, lines))]
    splices = [
        Splice(starts[first], starts[last], "".join(old_lines[old_first:old_last]))
        for first, last, old_first, old_last in changed_ranges(lines, old_lines)
    ]
    draft.become(data, then, splices)


def former(edit: Edit, workspace: Workspace) -> Source:
    """The edit's file at the edit's revision."""
    return load(edit.file or "", _former_bytes(edit, workspace))


def _former_bytes(edit: Edit, workspace: Workspace) -> bytes:
    revision, path = edit.args[0], edit.file or ""
    data = workspace.sources.at_revision(revision, path)
    if data is None:
        workspace.target(edit)
        raise Stale(f"`{path}` was not there at `{revision}`.", "Name a revision that has it.", missing=True)
    return data


def paired(
    edit: Edit,
    source: Source,
    defs: Sequence[T],
    old_defs: Sequence[T],
    start: Callable[[T], int],
    same: Callable[[T, T], bool],
) -> list[tuple[T, T]]:
    """Each def that `in` and `occurrence` name and that has changed, with its former self."""
    revision, scope = edit.args[0], edit.scope
    if not old_defs:
        raise Stale(
            f"`{source.path}` had no def or class `{scope}` at `{revision}`.",
            "Name a revision that has it, or use `stub`.",
            missing=True,
        )
    if len(old_defs) != len(defs):
        raise Stale(
            f"`{scope}` has {len(defs)} defs now and had {len(old_defs)} at `{revision}`, so they cannot be paired.",
            "Revert the class around them, or the whole file.",
        )
    pairs = list(zip(defs, old_defs, strict=True))
    if edit.occurrence is not None:
        pairs = pick(edit, source, f"`{scope}`", pairs, lambda pair: start(pair[0]))
    if changed := [pair for pair in pairs if not same(*pair)]:
        return changed
    raise _as_it_was(edit)


def _as_it_was(edit: Edit) -> Stale:
    return Stale(
        f"The code of {where(edit)} is the same as at `{edit.args[0]}`, so this `revert` changes nothing.",
        "Name a revision from before the change.",
    )
