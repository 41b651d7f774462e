"""Changes to what stands between commas: arguments, base classes, and the items of a collection."""

import ast
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import libcst as cst

from falsify.languages.model import Span
from falsify.languages.pyast.trees import Substitutions, arguments, changed
from falsify.languages.python.cst.fragments import printed, read_expression, rewrite
from falsify.languages.python.cst.statements import change_heading
from falsify.languages.python.model import Rewrite
from falsify.languages.source import Source

_OPENING = (cst.LeftParen, cst.LeftSquareBracket, cst.LeftCurlyBrace)
_CLOSING = (cst.RightParen, cst.RightSquareBracket, cst.RightCurlyBrace)


def delete_member(source: Source, nodes: Sequence[ast.AST]) -> Rewrite:
    """`nodes` is the member, or a dict item's key and value."""
    parent: Any = source.index.parents[nodes[-1]][0]
    substitutions: Substitutions = {nodes[-1]: []}
    if isinstance(parent, ast.Dict):
        substitutions = _with_members(parent, nodes[-1], [])
    elif isinstance(parent, ast.Set) and len(parent.elts) == 1:
        # `{}` would be a dict, and the name `set` may mean something else here.
        substitutions = {nodes[-1]: [ast.Starred(ast.Tuple([]))]}
    return _change_member(source, nodes, substitutions, _without)


def replace_member(source: Source, nodes: Sequence[ast.AST], new: Sequence[Any], code: str) -> Rewrite:
    """`code` is the text of `new`, which is arguments, or for a dict pairs of a key and a value."""
    parent = source.index.parents[nodes[-1]][0]

    def change(container: Any, position: int) -> Any:
        given = _members(read_expression(f"{{\n{code}\n}}" if isinstance(parent, ast.Dict) else f"_(\n{code}\n)"))
        members = _members(container)
        members[position : position + 1] = [*given[:-1], _ending_like(given[-1], members[position])]
        return _holding(container, members)

    return _change_member(source, nodes, _with_members(parent, nodes[-1], new), change)


def _position(parent: Any, node: ast.AST) -> int:
    if isinstance(parent, ast.Call | ast.ClassDef):
        return [*arguments(parent)].index(node)  # type: ignore[arg-type]
    return int((parent.values if isinstance(parent, ast.Dict) else parent.elts).index(node))  # type: ignore[arg-type]


def _with_members(parent: Any, node: ast.AST, new: Sequence[Any]) -> Substitutions:
    """The change of the `ast` tree, which keeps keys apart from values, and keywords apart from other arguments."""
    is_dict = isinstance(parent, ast.Dict)
    members: list[Any] = [*zip(parent.keys, parent.values, strict=True)] if is_dict else [*arguments(parent)]
    position = _position(parent, node)
    members[position : position + 1] = new
    if is_dict:
        return {parent: [changed(parent, keys=[key for key, _ in members], values=[value for _, value in members])]}
    plain = {"args" if isinstance(parent, ast.Call) else "bases": [a for a in members if isinstance(a, ast.expr)]}
    return {parent: [changed(parent, **plain, keywords=[a for a in members if isinstance(a, ast.keyword)])]}


def _change_member(
    source: Source, nodes: Sequence[ast.AST], substitutions: Substitutions, change: Callable[[Any, int], Any]
) -> Rewrite:
    parent = source.index.parents[nodes[-1]][0]
    position, focus = _position(parent, nodes[-1]), source.span(*nodes)
    if isinstance(parent, ast.ClassDef):
        return change_heading(source, parent, parent.body[0], substitutions, lambda node: change(node, position), focus)

    def codes() -> Iterator[tuple[Span, str]]:
        if not isinstance(parent, ast.Tuple):
            yield source.span(parent), printed([change(read_expression(source.code(parent)), position)])
            return
        # A tuple is read as a subscript, where it needs no parentheses and may hold slices.
        subscript = read_expression(f"_[{source.code(parent)}]")
        first, *others = subscript.slice
        if others or isinstance(first.comma, cst.Comma) or first.slice.star:
            yield source.span(parent), printed([change(subscript, position)])[2:-1]
        else:
            yield source.span(parent), printed([change(first.slice.value, position)])

    return rewrite(source, substitutions, codes, focus)


def _members(container: Any) -> list[Any]:
    return [
        each for name in ("args", "bases", "keywords", "elements", "slice") for each in getattr(container, name, ())
    ]


def _holding(container: Any, members: list[Any]) -> Any:
    """The container with other members. A set stays a set, and a tuple a tuple."""
    if isinstance(container, cst.Call):
        return container.with_changes(args=members)
    if isinstance(container, cst.ClassDef):
        bases = [each for each in members if not each.keyword and each.star != "**"]
        return container.with_changes(bases=bases, keywords=[each for each in members if each not in bases])
    if isinstance(container, cst.Subscript):
        if len(members) == 1 and not isinstance(members[0].comma, cst.Comma):
            members = [members[0].with_changes(comma=cst.Comma())]
        return container.with_changes(slice=members or [cst.SubscriptElement(cst.Index(cst.Tuple([])))])
    if isinstance(container, cst.Set) and not members:
        members = [cst.StarredElement(cst.Tuple([]))]
    return container.with_changes(elements=members)


def _ending_like(member: Any, model: Any) -> Any:
    """The member, with the comma and the space that follow another."""
    names = [name for name in ("comma", "whitespace_after_arg") if hasattr(model, name)]
    return member.with_changes(**{name: getattr(model, name) for name in names})


def _without(container: Any, position: int) -> Any:
    """The container without a member. The comment at the end of its line goes too, and other comments stay."""
    members = _members(container)
    before, after = _line_breaks(container)[position : position + 2]
    gone = members.pop(position)
    was_last = 0 < position == len(members)
    if was_last:
        members[-1] = _ending_like(members[-1], gone)
    container = _holding(container, members)
    if before and after:
        joined = after.with_changes(first_line=before.first_line, empty_lines=[*before.empty_lines, *after.empty_lines])
        return container.deep_replace(after if was_last else before, joined)
    return container


def _line_breaks(container: Any) -> list[Any]:
    """The space before each member and after the last, where it has a line break, and otherwise None."""
    gaps = [
        [getattr(container, "whitespace_before_args", None)],
        *(
            [getattr(m.comma, "whitespace_after", None), getattr(m, "whitespace_after_arg", None)]
            for m in _members(container)
        ),
    ]
    gaps[0] += [child.whitespace_after for child in container.children if isinstance(child, _OPENING)]
    gaps[-1] += [child.whitespace_before for child in container.children if isinstance(child, _CLOSING)]
    return [next((space for space in gap if isinstance(space, cst.ParenthesizedWhitespace)), None) for gap in gaps]
