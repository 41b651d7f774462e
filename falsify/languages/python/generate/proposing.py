"""What all of Python's generated mutants share: their notes, and what is known of how their code runs."""

import ast
import builtins
import re
from collections.abc import Iterator
from typing import Any

from falsify.languages.candidate import CandidateKind, Proposal
from falsify.languages.pyast.trees import FUNCTIONS, Index, is_string, last_name
from falsify.languages.python.notes import notes_of, takes_a_message, text_of
from falsify.languages.source import Source
from falsify.model import Edit

_WAITING = re.compile(r"sleep|wait|poll|select|recv|timeout|deadline|monotonic|time\(", re.IGNORECASE)
_METADATA = {f"__{name}__" for name in ("all", "author", "email", "lazy_modules", "license", "slots", "version")}
_SENTENCE = re.compile(r"(?=.*[a-z]{2})[A-Z`]\S*(?: \S+){2,}(?<=[a-zX`)])[.?!:]")
# Callers act on what these hold.
_CARRIERS = (OSError, StopIteration, StopAsyncIteration, SystemExit)


def propose(source: Source, kind: CandidateKind, node: Any, edit: Edit, **more: Any) -> Proposal:
    """The proposal of an edit of this node. `more` sets other fields."""
    above = [node, *(each for each, _ in source.index.ancestry(node))]
    outermost = next((each for each in reversed(above) if isinstance(each, FUNCTIONS)), above[-2])
    return Proposal(
        kind,
        source.span(node),
        edit,
        note=notes_of(source).get(node),
        is_noise=node in noise_of(source),
        may_spin=source.cached(("spins", outermost), lambda: _has_busy_loop(source, outermost)),
    )._replace(**more)


def _has_busy_loop(source: Source, owner: ast.AST) -> bool:
    has_loop = any(isinstance(each, ast.While) for each in ast.walk(owner))
    return has_loop and not _WAITING.search(source.code(owner))


def noise_of(source: Source) -> set[ast.AST]:
    """The nodes that `generate` passes over, besides those with a note. `prove` still accounts for them."""

    def compute() -> set[ast.AST]:
        index = source.index
        roots = [root for node in index.nodes for root in _noise_in(node, index)]
        # The values in an f-string are still code.
        strings = index.of(ast.Constant, ast.JoinedStr)
        return {
            *Index(list(dict.fromkeys(roots))).nodes,
            *(each for each in strings if _SENTENCE.fullmatch(text_of(each))),
        }

    return source.cached("noise", compute)


def _noise_in(node: ast.AST, index: Index) -> Iterator[ast.AST]:
    if is_string(node):
        yield node
    elif isinstance(node, ast.If) and _is_main_guard(node.test):
        yield from (node.test, *node.body)
    elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
        if last_name(node.targets[0] if isinstance(node, ast.Assign) else node.target) in _METADATA:
            yield node
    elif isinstance(node, ast.Call) and takes_a_message(node, index):
        builtin = getattr(builtins, last_name(node), None)
        only_shows = last_name(node) == "warn" or (isinstance(builtin, type) and not issubclass(builtin, _CARRIERS))
        yield from (each for each in node.args if only_shows or last_name(each) in ("message", "msg"))
        yield from (each for each in node.keywords if only_shows or last_name(each.value) in ("message", "msg"))


def _is_main_guard(test: ast.expr) -> bool:
    if not (isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Eq)):
        return False
    return {last_name(side) or text_of(side) for side in (test.left, *test.comparators)} == {"__name__", "__main__"}
