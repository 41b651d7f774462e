"""Code whose mutants would only be noise: no test should be asked to pin it."""

import ast
import builtins
import re
from collections.abc import Iterator

from falsify.languages.python.trees import FUNCTIONS, Index, children, is_string

_LOGGER = re.compile(r"(^|_)(log|logs|logger|logging|structlog)$|Logger$|^(get_logger|LOG|LOGGER)$|_(LOG|LOGGER)$")
_LEVELS = {"trace", "debug", "info", "success", "warn", "warning", "error", "exception", "critical", "fatal", "log"}
_METADATA = {f"__{name}__" for name in ("all", "author", "email", "lazy_modules", "license", "slots", "version")}
_TYPES = ("annotation", "returns", "type_params")
_TYPE_MAKERS = {"NewType", "ParamSpec", "TypeVar", "TypeVarTuple"}
_PROSE_KEYWORDS = {"description", "doc", "epilog", "help", "help_text", "metavar"}
_EXCEPTION = re.compile(r"(Error|Exception|Warning)$")
_SENTENCE = re.compile(r"(?=.*[a-z]{2})[A-Z`]\S*(?: \S+){2,}(?<=[a-zX`)])[.?!:]")
# Callers act on what these hold.
_CARRIERS = (OSError, StopIteration, StopAsyncIteration, SystemExit)


def noise(index: Index) -> set[ast.AST]:
    """The nodes to leave alone, with all that is in them."""
    roots = [root for node in index.nodes for root in _noise_in(node, index)]
    # The values in an f-string are still code.
    return {*Index(list(dict.fromkeys(roots))).nodes, *filter(_is_sentence, index.nodes)}


def _noise_in(node: ast.AST, index: Index) -> Iterator[ast.AST]:
    yield from (child for name, child in children(node) if name in _TYPES)
    if is_string(node) or type(node).__name__ == "TypeAlias" or _only_logs(node):
        yield node
    elif isinstance(node, ast.If) and _is_off_in_tests(node.test):
        yield from (node.test, *node.body)
    elif isinstance(node, ast.If) and all(map(_only_logs, node.body)) and not node.orelse:
        yield node
    elif isinstance(node, ast.If) and isinstance(node.test, ast.UnaryOp) and _is_off_in_tests(node.test.operand):
        yield from (node.test, *node.orelse)
    elif isinstance(node, FUNCTIONS) and "overload" in map(_name, node.decorator_list):
        yield node
    elif isinstance(node, ast.Assert) and node.msg:
        yield node.msg
    elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and _is_idle_assignment(node, index):
        yield node
    elif isinstance(node, ast.Call):
        yield from _idle_arguments(node, index)


def _is_sentence(node: ast.AST) -> bool:
    """Text for people to read, wherever it goes. In an f-string, each value counts as a word."""
    parts = node.values if isinstance(node, ast.JoinedStr) else [node] if isinstance(node, ast.Constant) else []
    texts = [part.value if isinstance(part, ast.Constant) else "X" for part in parts]
    return all(isinstance(text, str) for text in texts) and bool(_SENTENCE.fullmatch("".join(map(str, texts))))


def _name(node: ast.AST | None) -> str:
    """The last name in `a.b.c`, or in a call of it."""
    node = node.func if isinstance(node, ast.Call) else node
    return str(getattr(node, "id", None) or getattr(node, "attr", ""))


def _is_off_in_tests(test: ast.expr) -> bool:
    if isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Eq):
        sides = {_name(side) or getattr(side, "value", None) for side in (test.left, *test.comparators)}
        return sides == {"__name__", "__main__"}
    return _name(test) == "TYPE_CHECKING"


def _only_logs(node: ast.AST) -> bool:
    if isinstance(node, ast.If):
        return all(map(_only_logs, [*node.body, *node.orelse]))
    call = node.value if isinstance(node, ast.Expr) else None
    call = call.value if isinstance(call, ast.Await) else call
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)):
        return False
    return call.func.attr.removesuffix("_once") in _LEVELS and bool(_LOGGER.search(_name(call.func.value)))


def _is_idle_assignment(node: ast.Assign | ast.AnnAssign | ast.AugAssign, index: Index) -> bool:
    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
    if _name(target) in (*_METADATA, "TYPE_CHECKING") or _name(getattr(node, "annotation", None)) == "TypeAlias":
        return True
    if isinstance(node.value, ast.Call) and _name(node.value) in (*_TYPE_MAKERS, "getLogger", "get_logger"):
        return True
    if isinstance(target, ast.Name) and isinstance(node.value, ast.Subscript | ast.BinOp) and _is_alias(target, index):
        return True
    if not (isinstance(target, ast.Name) and node.value and _is_text(node.value)):
        return False
    # Text that is put in a variable only to be raised or logged.
    owner = next((each for each, _ in index.ancestry(node) if isinstance(each, FUNCTIONS)), None)
    names = [each for each in ast.walk(owner) if isinstance(each, ast.Name)] if owner else []
    uses = [name for name in names if name.id == target.id and isinstance(name.ctx, ast.Load)]
    return bool(uses) and all(_is_in_message(use, index) for use in uses)


def _is_alias(target: ast.Name, index: Index) -> bool:
    """Whether a module's name is used in annotations, and nowhere else."""
    if not isinstance(index.parents[index.parents[target][0]][0], ast.Module):
        return False
    uses = [name for name in index.of(ast.Name) if name.id == target.id and name is not target]
    return bool(uses) and all(any(field in _TYPES for _, field in index.ancestry(use)) for use in uses)


def _is_in_message(node: ast.AST, index: Index) -> bool:
    return any(
        name == "msg" or _only_logs(above) or (isinstance(above, ast.Call) and _takes_message(above, index))
        for above, name in index.ancestry(node)
    )


def _takes_message(call: ast.Call, index: Index) -> bool:
    if index.parents[call][1] == "exc" or _name(call) == "warn" or _EXCEPTION.search(_name(call)):
        return True
    if _name(call) != "__init__":
        return False
    owner = next((each for each, _ in index.ancestry(call) if isinstance(each, ast.ClassDef)), None)
    return owner is not None and any(_EXCEPTION.search(name) for name in (owner.name, *map(_name, owner.bases)))


def _idle_arguments(call: ast.Call, index: Index) -> Iterator[ast.AST]:
    yield from (each for each in call.keywords if each.arg in _PROSE_KEYWORDS and _is_text(each.value))
    if _name(call) == "cast" and len(call.args) == 2:
        yield call.args[0]
    if not _takes_message(call, index):
        return
    builtin = getattr(builtins, _name(call), None)
    is_all_wording = _name(call) == "warn" or (isinstance(builtin, type) and not issubclass(builtin, _CARRIERS))
    for argument in (*call.args, *call.keywords):
        value = argument.value if isinstance(argument, ast.keyword) else argument
        if is_all_wording or _is_text(value) or _name(value) in ("message", "msg"):
            yield argument


def _is_text(node: ast.AST) -> bool:
    while isinstance(node, ast.BinOp):
        if _is_text(node.right):
            return True
        node = node.left
    if isinstance(node, ast.IfExp):
        return _is_text(node.body) and _is_text(node.orelse)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return _is_text(node.func.value)
    if isinstance(node, ast.Call):
        return _name(node) in ("_", "gettext", "ngettext")
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))
