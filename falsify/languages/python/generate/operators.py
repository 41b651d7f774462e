"""mutmut's operators, as a function from code to code. No other module imports mutmut.

Only its table is used, since the functions around the table move between releases and need a configuration.
"""

import gc
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from falsify.model.errors import FalsifyError

REQUIREMENT = "mutmut>=3.4,<3.11"
_HOMES = ("mutmut.mutation.mutators", "mutmut.node_mutation")

Operator = Callable[[Any], Iterable[Any]]


@cache
def _table() -> list[tuple[type, Operator]]:
    install = f"Run `pip install '{REQUIREMENT}'` in the environment that has falsify."
    if find_spec("mutmut") is None:
        raise FalsifyError(f"`discover` needs mutmut, which is not installed. {install}")
    problems = []
    gc.disable()  # libcst defines thousands of classes, and collecting among them frees nothing
    try:
        for home in _HOMES:
            try:
                table = [(entry[0], entry[-1]) for entry in import_module(home).mutation_operators]
            except (ImportError, AttributeError, TypeError, LookupError) as error:
                problems.append(str(error))
                continue
            if table and all(isinstance(kind, type) and callable(operator) for kind, operator in table):
                return table
            problems.append(f"the table in {home} has another shape")
    finally:
        gc.freeze()
        gc.enable()
    raise FalsifyError(f"`discover` cannot use this mutmut's table of operators ({'; '.join(problems)}). {install}")


@lru_cache(maxsize=4096)
def variants(code: str, is_statement: bool) -> tuple[str, ...]:
    """What the operators make of this expression or statement itself, as against the code within it."""
    table = _table()
    import libcst as cst

    try:
        root: Any = cst.parse_statement(f"{code}\n") if is_statement else cst.parse_expression(f"({code})")
    except (cst.ParserSyntaxError, cst.CSTValidationError):
        return ()  # libcst lags behind Python's grammar
    if isinstance(root, cst.SimpleStatementLine):
        root = root.body[0]
    printer = cst.Module([])
    found = []
    for node, put in _own_parts(root):
        for operator in (operator for kind, operator in table if isinstance(node, kind)):
            try:
                for mutated in operator(node):
                    found.append(printer.code_for_node(put(mutated)))
            except cst.CSTValidationError:
                continue  # such as `a is(b)` turned into a form that needs a space
    return tuple(found)


def _own_parts(root: Any) -> Iterator[tuple[Any, Callable[[Any], Any]]]:
    """The nodes that libcst has where `ast` has one, each with the way to put another in its place."""
    import libcst as cst

    yield root, lambda new: new
    parts: list[Any] = []
    if isinstance(root, cst.Comparison):
        parts = [part for target in root.comparisons for part in (target, target.operator)]
    link = root
    while isinstance(link, cst.BooleanOperation) and not (link := link.left).lpar:
        if type(getattr(link, "operator", None)) is not type(root.operator):
            break
        parts.append(link)
    if isinstance(root, cst.ConcatenatedString):
        parts = [root.left]
    for part in parts:
        yield part, lambda new, old=part: root.deep_replace(old, new)  # type: ignore[misc]
