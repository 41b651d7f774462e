"""Turning the `FILE:LINE` that was typed for `add` into an edit."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from falsify import languages
from falsify.model import Edit
from falsify.model.errors import FalsifyError
from falsify.model.receipt import Site
from falsify.model.words import code, shorten
from falsify.pinning import anchors

_NEAREST = 5
_MOST_SWAPS = 20


def guard_at(path: str, data: bytes, line: int | None, occurrence: int | str | None) -> Edit:
    """The deletion of the guard on that line. A statement's own condition goes before those within it."""
    if not languages.language_of(path, data):
        raise FalsifyError(
            f"{code(path)} is not Python, nor in another language that falsify can parse, so give an edit with "
            "`--text FROM TO` or `--diff`."
        )
    guards = languages.guards(path, data)
    if line is None:
        raise FalsifyError(f"give a line, as in {code(path + ':12')}, or a flag for an edit.{_listed(guards)}")
    if line > (length := len(data.splitlines())):
        raise FalsifyError(f"{code(path)} ends at line {length}.{_listed(guards)}")
    own = [guard for guard in guards if line in guard.header]
    here = [guard for guard in guards if line in guard.header or _covers(guard.place, line)]
    if not here:
        nearest = sorted(guards, key=lambda guard: abs(guard.place.line - line))[:_NEAREST]
        raise FalsifyError(
            f"{code(f'{path}:{line}')} has no guard. Flags such as `--replace FROM TO` give other edits."
            + _listed([guard for guard in guards if guard in nearest], "The nearest guards")
        )
    if occurrence is None and len(own or here) == 1:
        return anchors.guard_edit(path, data, (own or here)[0])
    if isinstance(occurrence, int) and occurrence <= len(here):
        return anchors.guard_edit(path, data, here[occurrence - 1])
    choices = "".join(f"\n  --occurrence {n}  {code(guard.condition)}" for n, guard in enumerate(here, 1))
    raise FalsifyError(f"choose one of the guards at {code(f'{path}:{line}')}:{choices}")


def _listed(guards: Sequence[languages.Guard], title: str = "Its first guards") -> str:
    lines = (f"\n  line {guard.place.line}: {code(shorten(guard.condition, 100))}" for guard in guards[:20])
    return f" {title}:{''.join(lines)}" if guards else " The file has no guards."


def _covers(place: languages.Place, line: int) -> bool:
    return place.line <= line <= place.end_line - (place.end_column == 1 and place.end_line > place.line)


def edit_at(edit: Edit, data: bytes, line: int, sources: languages.Sources) -> Edit:
    """The edit, anchored to its match on that line. Its `occurrence` counts the matches on the line."""
    where = code(f"{edit.file}:{line}")
    scope = edit.scope or languages.scope_at(edit.file or "", data, line)
    if edit.kind in ("stub", "revert"):
        if scope is None:
            raise FalsifyError(f"{where} is not in a def. Give a line that is, or `--in NAME`.")
        return replace(edit, scope=scope)
    if edit.occurrence == "all":
        return replace(edit, scope=scope)
    if edit.kind == "swap":
        for candidate in swaps(edit, scope):
            if any(site.line <= line <= site.end_line for site in _sites(candidate, sources)):
                return candidate
        languages.resolve([replace(edit, scope=scope)], sources)
        raise FalsifyError(f"neither of the two to swap is at {where}. Correct the line, or leave it out.")
    bare = replace(edit, occurrence=None)
    found = languages.matches(bare, data)
    here = [place for place in found if _covers(place, line)]
    if not found:
        languages.resolve([bare], sources)  # it raises Stale, with the nearest code
    if not here:
        lines = ", ".join(map(str, list(dict.fromkeys(place.line for place in found))[:20]))
        raise FalsifyError(f"{code(edit.args[0])} is not at {where}. It is on these lines: {lines}.")
    if (edit.occurrence or len(here)) > (len(here) if edit.occurrence else 1):
        raise FalsifyError(f"{code(edit.args[0])} matches {len(here)} times at {where}. Pick one with `--occurrence`.")
    return anchors.anchored(bare, data, here[(edit.occurrence or 1) - 1])


def swaps(edit: Edit, scope: str | None) -> Iterator[Edit]:
    """Each way to anchor a swap, the shortest first. It has no single match to look up."""
    yield edit
    yield replace(edit, scope=scope)
    if edit.occurrence is None:
        yield from (replace(edit, scope=scope, occurrence=number) for number in range(1, _MOST_SWAPS))


def _sites(edit: Edit, sources: languages.Sources) -> Sequence[Site]:
    try:
        return languages.resolve([edit], sources).sites
    except languages.Stale:
        return ()
