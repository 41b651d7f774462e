"""Picking among a snippet's matches, and saying why none can be picked."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, TypeVar

from falsify.languages.language import required, scope_in
from falsify.languages.model import Span, Stale
from falsify.languages.source import Source, printable
from falsify.model import Edit
from falsify.model.errors import nearest

T = TypeVar("T")

_MOST_LISTED = 20
_MOST_COMPARED = 200


def where(edit: Edit) -> str:
    return f"`{edit.scope}` in `{edit.file}`" if edit.scope else f"`{edit.file}`"


def quoted(text: str) -> str:
    """Code for the middle of a sentence."""
    line = re.sub(r"\s*[\r\n]\s*", " ", text.strip())
    return f"`{line if len(line) <= 80 else line[:79] + '…'}`"


def pick(
    edit: Edit, source: Source, what: str, found: Sequence[T], offset: Callable[[T], int], *, hint_in: bool = True
) -> list[T]:
    """Those of one or more matches that `occurrence` asks for."""
    occurrence: int | Literal["all"] | None = edit.occurrence
    if occurrence == "all" or (occurrence is None and len(found) == 1):
        return list(found)
    if occurrence is not None and 1 <= occurrence <= len(found):
        return [found[occurrence - 1]]

    lines = [source.line_at(offset(each)) for each in found[:_MOST_LISTED]]
    owners = [scope_in(source, line) for line in lines]
    listed = [
        f"{number}. line {line}{f', in {owner}' if owner else ''}: {printable(source.line(line)).strip()[:120]}"
        for number, (line, owner) in enumerate(zip(lines, owners, strict=True), 1)
    ]
    excerpt = "\n".join(listed + [f"and {len(found) - len(lines)} more"] * (len(found) > len(lines)))
    times = "once" if len(found) == 1 else f"{len(found)} times"
    if occurrence is not None:
        fix = "Remove `occurrence`." if len(found) == 1 else f"Set `occurrence` to a number from 1 to {len(found)}."
        raise Stale(f"`occurrence` is {occurrence}, but {what} matches {times} in {where(edit)}.", fix, excerpt, True)
    fix = f'one with `occurrence` (1 to {len(found)}), or take each with `occurrence = "all"`.'
    apart = [owner for owner in owners if owner and owner != edit.scope and owners.count(owner) == 1]
    if apart:
        fix = f'Narrow it with `in`, such as `in = "{apart[0]}"`, pick {fix}'
    else:
        has_scopes = hint_in and (source.python or any(owners))
        fix = f"`in` cannot tell them apart, so pick {fix}" if has_scopes else f"Pick {fix}"
    raise Stale(f"{what} matches {times} in {where(edit)}.", fix, excerpt)


def not_found(source: Source, cause: str, wanted: str, spans: Iterable[Span]) -> Stale:
    """Shows whichever span reads most like what was wanted."""
    candidates: dict[str, Span] = {}
    for start, end in sorted(spans):
        text = source.text[start : min(end, start + 4 * _MOST_COMPARED)]
        if "\n" not in wanted.strip() and (opening := re.match(r"[^\r\n]*:(?=[ \t]*(#.*)?[\r\n])", text)):
            text = opening[0]
        candidates.setdefault(_compacted(text), (start, start + len(text)))
    close = nearest(_compacted(wanted), candidates, 0.5) or nearest(_compacted(wanted), list(candidates)[:200], 0.2)
    if not close:
        return Stale(cause, "Nothing there is like it: correct the edit, or remove the mutant.", missing=True)
    start, end = candidates[close]
    if close == _compacted(wanted) and source.text[start:end].strip() == wanted.strip():
        fix = "That code is there, but not in a place that this edit can change: try `replace`."
    else:
        fix = f"The nearest is {quoted(printable(source.text[start:end]))}: update the edit if that is what you mean."
    return Stale(cause, fix, source.excerpt(start, end), missing=True)


def _compacted(code: str) -> str:
    return "".join(code.split()).replace('"', "'")[:_MOST_COMPARED]


def unchanged(edit: Edit, reason: str) -> Stale:
    return Stale(
        f"This `{edit.kind}` changes nothing in {where(edit)}: {reason}.", "Make it change what the code does."
    )


def refusal(edit: Edit, reason: str = "", excerpt: str = "") -> Stale:
    """The edit matches, and no text can be written for it."""
    reason = reason or "the result would not mean what the edit says"
    fix = "Replace the whole statement, or use a `text` edit."
    return Stale(f"This `{edit.kind}` cannot be made in {where(edit)}: {reason}.", fix, excerpt)


def matches_elsewhere(source: Source, cause: str, span: Span) -> Stale:
    """The snippet matches at a span outside the edit's `in`."""
    owner = required(source).scope_of(source, span)
    fix = f"It matches in `{owner}`: correct `in`." if owner else "It matches outside any def: remove `in`."
    return Stale(cause, fix, source.excerpt(*span), missing=True)


def unknown_scope(source: Source, scope: str, lines: Mapping[str, int], noun: str) -> Stale:
    """`in` names no def. `lines` has the first line of each def that there is."""
    namesakes = [name for name in lines if name.rpartition(".")[2] == scope.rpartition(".")[2]]
    close = nearest(scope, namesakes, 0) or nearest(scope, lines, 0.4)
    return Stale(
        f"`{source.path}` has no {noun} `{scope}`.",
        f"The nearest is `{close}`: correct `in`." if close else "Set `in` to a dotted path such as `Class.method`.",
        f"{close}\n{source.listing(lines[close], lines[close])}" if close else "",
        missing=True,
    )
