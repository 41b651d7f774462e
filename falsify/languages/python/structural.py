"""Applying an edit to Python, and checking that the text that results has the tree that was meant."""

import ast
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from falsify.languages.choosing import refusal, unchanged
from falsify.languages.pyast import syntax
from falsify.languages.pyast.trees import Substitutions, follow, same, substituted
from falsify.languages.python import windows
from falsify.languages.python.model import Match, Rewrite, Unwritable
from falsify.languages.python.windows import Window
from falsify.languages.source import NOT_PYTHON, Source, unix
from falsify.languages.splices import Splice, compose, spliced
from falsify.languages.workspace import Draft
from falsify.model import Edit

Rewriter = Callable[[Source, Match], Rewrite]


class _Written(NamedTuple):
    splices: Sequence[Splice]
    source: Source
    moved: dict[ast.AST, ast.AST] | None
    """None if the edit asks for something that is not Python, such as an assignment to a number."""


def apply(edit: Edit, draft: Draft, matches: Sequence[Match], rewrite: Rewriter) -> None:
    """Rewrites each match, and records the result in the draft. Raises Stale if that cannot be done faithfully."""
    splices: list[Splice] = []
    differs, parses = False, True
    for window, group in _grouped(draft.source, matches):
        written = _rewrite_each(edit, window.source, group, rewrite)
        splices += [splice.shifted(window.shift) for splice in written.splices]
        parses &= written.moved is not None
        differs = differs or not parses or not same(window.source.tree, written.source.tree)
    if not differs:
        raise unchanged(edit, "the code has the same syntax tree with it as without")
    draft.apply(splices)
    # Unchecked text may go on only to be reported as not compiling.
    if not parses and (draft.source.parses or not draft.source.python):
        raise refusal(edit, "it does not parse")


def _grouped(source: Source, matches: Sequence[Match]) -> Iterator[tuple[Window, list[Match]]]:
    """Windows that do not overlap, each with its matches."""
    nests = []
    for match in matches:
        spans = [source.span(node) for node in match.nodes]
        nest = windows.around(source, min(spans)[0], max(end for _, end in spans))
        # What takes the place of a whole statement depends on its neighbours.
        if match.role == "statements" and nest[-1].root in match.nodes:
            nest.pop()
        nests.append(nest)
    chosen = {nest[-1].source for nest in nests}
    placed = [next(window for window in nest if window.source in chosen) for nest in nests]
    pairs = sorted(zip(placed, matches, strict=True), key=lambda pair: pair[0].start)
    for window, group in groupby(pairs, key=lambda pair: pair[0]):
        yield window, [match for _, match in group]


def _rewrite_each(edit: Edit, source: Source, matches: list[Match], rewrite: Rewriter) -> _Written:
    """One match at a time, since each can change what the next needs, such as a `pass` or a comma."""
    total = _Written([], source, {})
    while matches and total.moved is not None:
        step = _write(edit, total.source, matches[0], rewrite(total.source, matches[0]))
        total = step._replace(splices=compose(total.splices, total.source.text, step.splices))
        moved = step.moved or {}
        remaining = [match for match in matches[1:] if all(node in moved for node in match.nodes)]
        matches = [match._replace(nodes=tuple(moved[node] for node in match.nodes)) for match in remaining]
    return total


def _write(edit: Edit, source: Source, match: Match, rewrite: Rewrite) -> _Written:
    """The first spelling that parses to the tree that was meant."""
    attempts: list[_Written] = []
    reason = ""
    for spellings in (rewrite.spellings, _reprinted_strings(source, rewrite.substitutions)):
        try:
            for splices in spellings:
                result = source.with_text(spliced(source.text, splices))
                if result.parses and (moved := follow(source.tree, rewrite.substitutions, result.tree)):
                    if _suits_project(source, rewrite.substitutions, result):
                        return _Written(splices, result, moved)
                    reason = "the project's Python {}.{} could not read the f-string".format(*syntax.project_version())
                attempts.append(_Written(splices, result, None))
        except Unwritable as error:
            reason = str(error)
    if attempts and not attempts[0].source.parses and not _is_python(source, rewrite.substitutions):
        return attempts[0]
    line = source.line_at(source.start(match.nodes[0]))
    raise refusal(edit, reason, source.listing(line, line))


def _suits_project(source: Source, substitutions: Substitutions, result: Source) -> bool:
    """Since Python 3.12 an f-string can hold quotes and backslashes that a project's older Python cannot read."""
    if (
        not any(_string_around(source, node) for node in substitutions)
        or syntax.project_version() >= syntax.OWN_VERSION
    ):
        return True
    try:
        return syntax.parse_as_project(unix(result.text)) is not None
    except NOT_PYTHON:
        return False


def _string_around(source: Source, node: ast.AST) -> ast.AST | None:
    """The outermost f-string that the node is in."""
    strings = [each for each, _ in source.index.ancestry(node) if isinstance(each, ast.JoinedStr)]
    return strings[-1] if strings else None


def _is_python(source: Source, substitutions: Substitutions) -> bool:
    """Whether any text at all has the tree that was meant."""
    return source.with_text(syntax.unparse(ast.fix_missing_locations(substituted(source.tree, substitutions)))).parses


def _reprinted_strings(source: Source, substitutions: Substitutions) -> Iterator[list[Splice]]:
    """The last resort in an f-string, where quotes can clash, and before Python 3.12 positions can be wrong."""
    strings = {node: _string_around(source, node) for node in substitutions}
    if any(strings.values()):
        codes = {string: syntax.unparse(substituted(string, substitutions)) for string in strings.values() if string}
        codes |= {node: f"({syntax.unparse(new[0])})" for node, new in substitutions.items() if not strings[node]}
        yield [Splice(*source.span(node), code) for node, code in codes.items()]
