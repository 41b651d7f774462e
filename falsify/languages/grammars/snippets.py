"""Reading the code in a spec, and finding it in a file. One text may have several readings."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from falsify.languages.choosing import quoted
from falsify.languages.grammars.grammar import HOLE, Grammar
from falsify.languages.grammars.tree import LOGICAL, Node, Shape, innermost, inside, outermost, parse_code
from falsify.languages.model import BadSnippet
from falsify.languages.source import unix

Run = tuple[Node, ...]
"""Neighbouring nodes of one parent. Most runs have one."""

_ANY = "any_code__"
_WILDCARD = re.compile(r"(?<![\w)\]>.])\.\.\.(?![\w\[({$.])")
"""A `...` that is not the language's own, as it is in `f(...rest)` or `f(rest...)`."""
_TEXT = ("string_fragment", "escape_sequence", "jsx_text")
_LAID_OUT = ("heredoc", "jsx_", "preproc", "command_substitution", "case_item")


class Snippet(NamedTuple):
    text: str
    expression: Node | None
    statements: tuple[Run, ...]
    """Its readings as anything else."""

    @property
    def readings(self) -> list[Run]:
        return [*([(self.expression,)] if self.expression else []), *self.statements]


def required(grammar: Grammar, key: str, text: str, *, wild: bool, expression: str = "") -> Snippet:
    """Raises BadSnippet. `expression` says what the edit takes, if it takes only an expression."""
    snippet = _read(grammar, unix(text).strip(), wild)
    if not snippet.text or (wild and snippet.text == "..."):
        raise BadSnippet(f"`{key}` is empty, and takes {expression or 'code'}.")
    if not snippet.readings and not wild and _read(grammar, snippet.text, True).readings:
        raise BadSnippet(f"`{key}` cannot carry `...` over from the code that it replaces. Write that code out.")
    if not snippet.readings:
        raise BadSnippet(
            f"`{key}` takes {expression or 'code'}, and {quoted(text)} does not parse as {grammar.name}. "
            "Correct it, or use a `text` edit."
        )
    if expression and not snippet.expression:
        raise BadSnippet(f"`{key}` takes {expression}, and {quoted(text)} is not one.")
    return snippet


@lru_cache(maxsize=256)
def _read(grammar: Grammar, text: str, wild: bool) -> Snippet:
    code = _WILDCARD.sub(_ANY, text) if wild else text
    expressions = () if code.endswith(";") else (_reading(grammar, context, code) for context in grammar.expressions)
    expression = next((run[0] for run in expressions if len(run) == 1), None)
    # An expression reads the same in a list or a class, unless it falls apart there into items or words.
    is_whole = expression and not expression.token(",") and expression.kind != "command"
    # The last `;` is optional, and so is that of a wildcard that stands for statements.
    ended = re.sub(rf"(?<=[{{;])(\s*{_ANY})(?=\s*}})", r"\1;", code)
    spellings = dict.fromkeys(each for base in (code, ended) for each in (base, f"{base.removesuffix(';')};"))
    runs: dict[tuple[Shape, ...], Run] = {}
    for context in grammar.statements[:1] if is_whole else grammar.statements:
        readings = (_reading(grammar, context, each) for each in spellings)
        if run := next(filter(None, readings), None):
            runs.setdefault(tuple(node.shape for node in run), run)
    return Snippet(text, expression, tuple(runs.values()))


def _reading(grammar: Grammar, context: str, code: str) -> Run:
    """The nodes that the code makes in a context, if it parses there and keeps to its hole."""
    start, whole = context.index(HOLE), context.replace(HOLE, code)
    root = parse_code(grammar, whole)
    if root.errors:
        return ()
    nodes = [node for node in inside(root, start, start + len(code)) if node.shape and node.kind not in (",", ";")]
    if len({node.parent for node in nodes}) != 1 or not all(node.is_named for node in nodes):
        return ()
    return tuple(nodes)


def fits(pattern: Shape, shape: Shape) -> bool:
    if isinstance(pattern, str):
        # In a string, `...` is only text.
        return pattern == _ANY or pattern.replace(_ANY, "...") == shape
    return isinstance(shape, tuple) and _fit_all(pattern, shape)


def _fit_all(patterns: Sequence[Shape], shapes: Sequence[Shape]) -> bool:
    """A wildcard among other items stands for any number of them."""
    for at, pattern in enumerate(patterns):
        if pattern == _ANY:
            return any(_fit_all(patterns[at + 1 :], shapes[rest:]) for rest in range(at, len(shapes) + 1))
        if at == len(shapes) or not fits(pattern, shapes[at]):
            return False
    return len(patterns) == len(shapes)


class SearchIndex:
    """The nodes in which to search, in source order."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._nodes = [node for node in nodes if node.is_named and node.kind not in _TEXT]
        self._by_shape: dict[Shape, list[int]] = {}
        for at, node in enumerate(self._nodes):
            self._by_shape.setdefault(node.shape, []).append(at)

    def starts(self, snippet: Snippet) -> list[Node]:
        """The nodes at which a match may start. Only a snippet with a wildcard has to try them all."""
        if "..." in snippet.text and _WILDCARD.search(snippet.text):
            return self._nodes
        places = {at for run in snippet.readings for at in self._by_shape.get(run[0].shape, ())}
        return [self._nodes[at] for at in sorted(places)]


def search(snippet: Snippet, index: SearchIndex) -> list[Run]:
    """The snippet's matches, in source order. Parentheses around a match are not part of it."""
    patterns = dict.fromkeys(tuple(node.shape for node in run) for run in snippet.readings)
    found: dict[Run, None] = {}
    for node in index.starts(snippet):
        found |= dict.fromkeys(run for pattern in patterns for run in _from(node, pattern))
    # A shell command also reads as a run of words. That is the same match.
    spans = {run[0].span for run in found if len(run) == 1}
    found = {run: None for run in found if len(run) == 1 or (run[0].start, run[-1].end) not in spans}
    if snippet.text.endswith(";"):
        return [run for run in found if outermost(run[-1]).text.endswith(";") or not run[-1].kind.endswith("sion")]
    return [run for run in found if not _continues(run[0], found)]


def _from(first: Node, patterns: Sequence[Shape]) -> Iterator[Run]:
    if not fits(patterns[0], first.shape):
        return
    if len(patterns) == 1:
        yield (innermost(first),)
    elif first.parent:
        run = [part for part in first.parent.parts if part.start >= first.start and part.shape][: len(patterns)]
        if len(run) == len(patterns) and all(map(fits, patterns, (node.shape for node in run))):
            yield tuple(run)


def _continues(node: Node, found: dict[Run, None]) -> bool:
    """`a && ...` matches `a && b && c` once, though `a && b` is a node too."""
    parent = outermost(node).parent
    return bool(parent and node.operator in LOGICAL and parent.operator == node.operator and (parent,) in found)


def written(grammar: Grammar, node: Node, changes: Mapping[Node, str] | None = None) -> str:
    """A snippet that finds this node: on one line and without comments, unless its line breaks may matter.

    `changes` has other text for some of its tokens.
    """
    nodes = list(node.walk())
    tokens = [each for each in nodes if not each.children]
    keeps_layout = any(each.kind in grammar.blocks or each.kind.startswith(_LAID_OUT) for each in nodes)
    parts, done = [], node.start
    for token in tokens:
        gap = node.whole[done : token.start]
        parts += [gap if keeps_layout else " " * bool(gap), (changes or {}).get(token, token.text)]
        done = token.end
    return unix("".join(parts))
