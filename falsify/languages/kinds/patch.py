"""`patch`: a unified diff."""

import re
from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import TYPE_CHECKING

from falsify.languages.choosing import not_found
from falsify.languages.diff import split_lines
from falsify.languages.model import BadSnippet, Stale
from falsify.languages.source import Source, load
from falsify.languages.splices import Splice, spliced
from falsify.languages.workspace import Draft, Workspace
from falsify.model import Edit

if TYPE_CHECKING:
    from falsify.languages.patchfile import FilePatch, Hunk

_REMAKE = "Make the patch again from the current code, with `git diff --relative` at the project root."


def check(edit: Edit) -> None:
    if not edit.args[0].strip():
        raise BadSnippet("`patch` is empty, and takes the path of a unified diff.")


def apply(edit: Edit, workspace: Workspace) -> None:
    from falsify.languages import patchfile

    name = edit.args[0]
    data = workspace.sources.read(name)
    if data is None:
        raise Stale(f"There is no patch `{name}`.", "Set `patch` to its path from the spec.", missing=True)
    before = {path: draft.data for path, draft in workspace.drafts.items()}
    for part in patchfile.parse(name, data):
        _apply_file(name, part, workspace)
    if all(draft.data == before.get(path, draft.before) for path, draft in workspace.drafts.items()):
        raise Stale(f"`{name}` changes nothing.", _REMAKE)


def _apply_file(name: str, part: "FilePatch", workspace: Workspace) -> None:
    if not part.paths:
        lines = [line.text + b"\n" * line.ends for hunk in part.hunks for line in hunk.lines]
        _create(name, workspace.draft(part.new_path or ""), b"".join(lines)).change_mode(part.mode or 0o644)
        return
    draft = next((draft for path in part.paths if (draft := workspace.draft(path)).data is not None), None)
    if draft is None:
        raise Stale(f"`{name}` changes `{part.paths[0]}`, and there is no such file.", _REMAKE, missing=True)
    mode = part.mode or draft.mode
    if part.new_path:
        moved = draft
        draft = _create(name, workspace.draft(part.new_path), moved.data or b"")
        if part.removes:
            moved.literal = True
            moved.remove()
    splices = _splices(name, draft.source, part.hunks)
    draft.literal = True
    if part.new_path or not part.removes:
        draft.apply(splices)
        draft.change_mode(mode)
    elif spliced(draft.source.text, splices):
        raise Stale(f"`{name}` removes `{draft.path}`, which has more in it than the patch shows.", _REMAKE)
    else:
        draft.remove()


def _create(name: str, draft: Draft, data: bytes) -> Draft:
    if draft.data is not None:
        raise Stale(f"`{name}` adds `{draft.path}`, which is there already.", _REMAKE)
    source = load(draft.path, data)
    draft.literal = True
    draft.become(data, source, [Splice(0, 0, source.text)])
    return draft


def _bare(line: str) -> str:
    """Line endings and a BOM depend on how a file was saved, so they do not stop a hunk from fitting."""
    return line.rstrip("\r\n").removeprefix("\ufeff")


def _splices(name: str, source: Source, hunks: Sequence["Hunk"]) -> list[Splice]:
    lines = split_lines(source.text)
    bare = [_bare(line) for line in lines]
    starts = [0, *accumulate(map(len, lines))]
    splices, drift, free = [], 0, 0
    for number, hunk in enumerate(hunks, 1):
        texts = [(line, line.text.decode(source.encoding, "surrogateescape")) for line in hunk.lines]
        old = [_bare(text) for line, text in texts if line.sign != "+"]
        at = hunk.start + drift
        if not (free <= at <= len(bare) and bare[at : at + len(old)] == old):
            at = _elsewhere(f"Hunk {number} of `{name}`", source, bare, starts, old, free)
        drift = at - hunk.start
        # The added lines get the file's line endings, unless the patch shows that it knows them.
        saved = [line.removesuffix("\n").endswith("\r") for line in lines[at : at + len(old)]]
        is_exact = bool(old) and saved == [text.endswith("\r") for line, text in texts if line.sign != "+"]
        for is_context, group in groupby(texts, key=lambda pair: pair[0].sign == " "):
            run = list(group)
            end = at + sum(line.sign != "+" for line, _ in run)
            if not is_context:
                ending = re.search(r"\r?\n\Z", lines[at]) if at < len(lines) else None
                newline = ending[0] if ending else source.newline
                new = "".join(
                    text + "\n" * line.ends if is_exact else text.rstrip("\r") + newline * line.ends
                    for line, text in run
                    if line.sign == "+"
                )
                unended = at == len(lines) > 0 and not lines[-1].endswith("\n")
                splices.append(Splice(starts[at], starts[end], newline * unended + new))
            at = end
        free = at
    return splices


def _elsewhere(hunk: str, source: Source, lines: list[str], starts: list[int], old: list[str], free: int) -> int:
    """The one place, from line `free` on, that has a hunk's lines."""
    candidates = range(free, len(lines) - len(old) + 1) if old else range(0)
    places = [at for at in candidates if lines[at] == old[0] and lines[at : at + len(old)] == old]
    if len(places) == 1:
        return places[0]
    if places:
        excerpt = "\n".join(f"{number}. line {at + 1}" for number, at in enumerate(places[:20], 1))
        raise Stale(f"{hunk} has moved, and fits {len(places)} places in `{source.path}`.", _REMAKE, excerpt)
    cause = f"{hunk} does not fit `{source.path}`."
    near = [(starts[at], starts[min(at + len(old), len(lines))]) for at in range(len(lines))]
    raise Stale(cause, _REMAKE, not_found(source, cause, "\n".join(old), near).excerpt, missing=True)
