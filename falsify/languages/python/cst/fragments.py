"""Reading a fragment of code with libcst, and printing it again. Code has LF endings here."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import libcst as cst

from falsify.languages.model import Span
from falsify.languages.pyast.trees import Substitutions
from falsify.languages.python.model import Rewrite, Unwritable
from falsify.languages.python.snippets import is_indented
from falsify.languages.source import Source
from falsify.languages.splices import Splice, rewrite_span

STEP = "    "

# libcst takes a module's first indentation as its default. With one default, nodes can move between fragments.
_PREAMBLE = f"if _:\n{STEP}pass\n"
_PRINTER = cst.Module([], default_indent=STEP)
# libcst's parser is native and recursive: on a deep enough tree it overflows the stack and ends the process.
_DEEPEST = 800
_ADJACENT_STRINGS = re.compile(r"""["'](?:[\s\\]|#[^\n]*\n)*[A-Za-z]{0,2}["']""")


def rewrite(
    source: Source,
    substitutions: Substitutions,
    span_and_codes: Callable[[], Iterable[tuple[Span, str]]],
    focus: Span | None = None,
) -> Rewrite:
    """A rewrite whose spellings are printed only when they are asked for. Its site covers at least `focus`."""

    def spellings() -> Iterator[list[Splice]]:
        try:
            for span, code in span_and_codes():
                yield [rewrite_span(source, span, code, focus)]
        except (cst.CSTValidationError, AttributeError, IndexError) as error:
            # Before Python 3.12, a position inside an f-string may point at other code than was expected.
            raise Unwritable("libcst cannot make that change") from error

    return Rewrite(substitutions, spellings())


def read_statements(code: str) -> Sequence[Any]:
    """`code` starts with its own indentation, if it has any."""
    if is_indented(code):
        return read_statements(f"if _:\n{code}")[0].body.body  # type: ignore[no-any-return]
    fragment = Source("", f"{_PREAMBLE}{code}\n")
    if len(code) > _DEEPEST and fragment.parses and _depth(fragment) > _DEEPEST:
        raise RecursionError
    try:
        module = cst.parse_module(fragment.text, cst.PartialParserConfig(encoding="utf-8", default_newline="\n"))
    except cst.ParserSyntaxError as error:
        raise Unwritable("libcst cannot parse the code there") from error
    if "except" in code and re.search(r"[ \t]:", code) and fragment.parses:
        module = module.visit(_HandlerSpaces(fragment))
    return module.body[1:]


def read_expression(code: str) -> Any:
    """The code may span lines, and have comments around it."""
    node = read_statements(f"(\n{code}\n)")[0].body[0].value
    return node.with_changes(lpar=node.lpar[1:], rpar=node.rpar[:-1])


def printed(nodes: Sequence[Any], indent: str = "") -> str:
    """The code of an expression, or of statements at an indentation, without a last newline."""
    if not indent:
        return "".join(map(_PRINTER.code_for_node, nodes)).removesuffix("\n")
    return printed([cst.If(cst.Name("_"), cst.IndentedBlock(nodes, indent=indent))]).partition("\n")[2]


def _depth(fragment: Source) -> int:
    """At least the depth of libcst's tree, which nests some things that `ast` lists."""
    deepest = 0
    pending: list[tuple[ast.AST, int]] = [(fragment.tree, 0)]
    while pending:
        node, depth = pending.pop()
        depth += 1 + len(node.values if isinstance(node, ast.BoolOp) else getattr(node, "generators", ()))
        deepest = max(deepest, depth)
        pending += [(child, depth) for child in ast.iter_child_nodes(node)]
    return deepest + len(_ADJACENT_STRINGS.findall(fragment.text))


class _HandlerSpaces(cst.CSTTransformer):
    """Puts back the space in `except X :`, which libcst's parser drops."""

    def __init__(self, fragment: Source) -> None:
        # libcst leaves a handler after those within it.
        handlers = sorted(fragment.index.of(ast.ExceptHandler), key=lambda node: (fragment.end(node), -node.lineno))
        lines = [fragment.before(fragment.token_after(node.type, ":")) if node.type else "" for node in handlers]
        self._spaces = (line[len(line.rstrip()) :] for line in lines)

    def leave_ExceptHandler(self, original_node: Any, updated_node: Any) -> Any:
        return updated_node.with_changes(whitespace_before_colon=cst.SimpleWhitespace(next(self._spaces)))

    leave_ExceptStarHandler = leave_ExceptHandler
