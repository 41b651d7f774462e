"""From what a language proposes to edits that a spec can hold. Every language's mutants are anchored here."""

from collections import Counter
from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple, cast

from msgspec.structs import replace

from falsify.languages.candidate import Candidate, Proposal, Removal, RemovalKind, text_edit
from falsify.languages.kinds import text
from falsify.languages.language import Language, required
from falsify.languages.model import BadSnippet, Span, Stale
from falsify.languages.source import Source, opened
from falsify.model import Edit


def removals(path: str, data: bytes, lines: Set[int] | None = None) -> list[Removal]:
    """Each way to take something away on `lines`, or on every line, in source order.

    A condition, argument or simple statement is on each of its lines. A function or an arm is on its first.
    """
    with opened(path, data) as source:
        found = [
            Removal(
                cast(RemovalKind, proposal.kind),
                edit,
                *proposal.span,
                source.text[slice(*proposal.span)],
                proposal.enclosing,
                _line(source, proposal),
                edit.scope,
                proposal.note,
            )
            for proposal, edit, _ in _anchored(source, required(source).removals(source, lines))
        ]
    return sorted(found, key=lambda removal: (removal.start, -removal.end))


def generate(path: str, data: bytes, lines: Set[int] | None = None) -> list[Candidate]:
    """The removals, and each swap of a literal, name or operator for its counterpart, in source order.

    Code whose survivors would only be notes is left out, but for the deletion of an `assert`.
    """
    with opened(path, data) as source:
        language = required(source)
        proposals = [*language.removals(source, lines), *language.swaps(source, lines)]
        return candidates(source, filter(_is_worth_trying, proposals))


def _is_worth_trying(proposal: Proposal) -> bool:
    return proposal.note in (None, "assert") and not proposal.is_noise


def candidates(source: Source, proposals: Iterable[Proposal]) -> list[Candidate]:
    """The proposals that can be anchored, each once, by line and with a line's guards first."""
    guards_on = Counter(
        line for guard in required(source).guards(source) for line in {*guard.header, *source.lines_of(guard.span)}
    )
    found: dict[Edit, Candidate] = {}
    for proposal, edit, rank in _anchored(source, proposals):
        line = _line(source, proposal)
        start, end = map(source.position, proposal.match or proposal.span)
        candidate = Candidate(
            source.path,
            line,
            start,
            end,
            edit,
            rank,
            is_sole_guard=edit.kind == "delete_guard" and guards_on[line] == 1,
            may_spin=proposal.may_spin,
            kind=proposal.kind,
        )
        found.setdefault(edit, candidate)
    return sorted(found.values(), key=lambda candidate: (candidate.line, not candidate.is_guard, candidate.start))


def _line(source: Source, proposal: Proposal) -> int:
    return proposal.line or source.line_at(proposal.span[0])


class _Position(NamedTuple):
    """Which match of a snippet some code is. Each is None where there is only one to choose from."""

    in_scope: int | None
    on_line: int | None


def _anchored(source: Source, proposals: Iterable[Proposal]) -> Iterator[tuple[Proposal, Edit, int | None]]:
    """Each proposal that can be named, its edit with `in` and `occurrence`, and its rank among the line's matches."""
    language = required(source)
    for proposal in proposals:
        ways = [(proposal.edit, proposal.match or proposal.span)]
        if proposal.fallback is not None:
            ways.append((text_edit(source, proposal.span, proposal.fallback), proposal.span))
        for plain, span in ways:
            edit = replace(plain, file=source.path, scope=language.scope_of(source, span))
            if position := _positions(language, source, edit).get(span):
                yield proposal, replace(edit, occurrence=position.in_scope), position.on_line
                break


def _positions(language: Language, source: Source, edit: Edit) -> dict[Span, _Position]:
    """The matches of an edit's first snippet. One search serves all the edits that share it."""

    def search() -> dict[Span, _Position]:
        try:
            spans = text.spans(edit, source) if edit.kind == "text" else language.matches(edit, source)
        except (Stale, BadSnippet):
            return {}
        on_line = Counter(line for span in spans for line in source.lines_of(span))
        seen, positions = Counter[int](), {}
        for number, span in enumerate(spans, 1):
            line = source.line_at(span[0])
            seen.update(source.lines_of(span))
            positions[span] = _Position(number if len(spans) > 1 else None, seen[line] if on_line[line] > 1 else None)
        return positions

    return source.cached(("positions", edit.kind, edit.args[0], edit.scope), search)
