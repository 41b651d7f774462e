"""The code of a Python file whose surviving mutants are only notes: wording, logging, asserts and annotations."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from falsify.languages.outline import Note
from falsify.languages.pyast.trees import FUNCTIONS, TYPES, Index, children, last_name
from falsify.languages.python.pragmas import silenced_lines
from falsify.languages.source import Source, unix
from falsify.languages.wording import MESSAGE_KEYS, is_prose

_LOGGER = re.compile(r"(^|_)(log|logs|logger|logging|structlog)$|Logger$|^(get_logger|LOG|LOGGER)$|_(LOG|LOGGER)$")
_LEVELS = {"trace", "debug", "info", "success", "warn", "warning", "error", "exception", "critical", "fatal", "log"}
_TYPE_MAKERS = {"NewType", "ParamSpec", "TypeVar", "TypeVarTuple"}
_TYPE_DECORATORS = {"final", "no_type_check", "override"}
_HELP_KEYWORDS = {"description", "doc", "epilog", "help", "help_text", "metavar"}
_EXCEPTION = re.compile(r"(Error|Exception|Warning)$")


def notes_of(source: Source) -> dict[ast.AST, Note]:
    """Each node that has a note, or lies in one that has."""
    return source.cached("notes", lambda: _Finder(source).notes())


class _Finder:
    def __init__(self, source: Source) -> None:
        self._index = source.index
        self._silenced = silenced_lines(unix(source.text))
        self._reads: dict[str, list[ast.Name]] = defaultdict(list)
        self._local_reads: dict[tuple[ast.AST | None, str], list[ast.Name]] = defaultdict(list)
        for name in self._index.of(ast.Name):
            if isinstance(name.ctx, ast.Load):
                self._reads[name.id].append(name)
                self._local_reads[self._function(name), name.id].append(name)

    def notes(self) -> dict[ast.AST, Note]:
        found: dict[ast.AST, Note] = {}
        # A parent comes before its children, so it can hand its note down.
        for node in self._index.nodes:
            for part, note in self._noted_parts(node):
                found.setdefault(part, note)
            if node in found:
                for _, child in children(node):
                    found.setdefault(child, found[node])
        silenced = (node for node in self._index.nodes if getattr(node, "lineno", 0) in self._silenced)
        return found | dict.fromkeys(silenced, "pragma")

    def _noted_parts(self, node: Any) -> Iterator[tuple[ast.AST, Note]]:
        yield from ((child, "annotation") for name, child in children(node) if name in TYPES)
        for decorator in getattr(node, "decorator_list", ()):
            if last_name(decorator) == "overload":
                yield node, "annotation"
            elif last_name(decorator) in _TYPE_DECORATORS:
                yield decorator, "annotation"
        if _only_logs(node):
            yield node, "logging"
        elif isinstance(node, ast.Assert):
            if node.msg:
                yield node.msg, "wording"
            yield node, "assert"
        elif type(node).__name__ == "TypeAlias":
            yield node, "annotation"
        elif isinstance(node, ast.If):
            if last_name(node.test) == "TYPE_CHECKING":
                yield from ((part, "annotation") for part in (node.test, *node.body))
            elif isinstance(node.test, ast.UnaryOp) and last_name(node.test.operand) == "TYPE_CHECKING":
                yield from ((part, "annotation") for part in (node.test, *node.orelse))
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
            if note := self._of_assignment(node):
                yield node, note
        elif isinstance(node, ast.Call):
            yield from self._of_arguments(node)

    def _of_assignment(self, node: ast.Assign | ast.AnnAssign | ast.AugAssign) -> Note | None:
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        callee = last_name(node.value) if isinstance(node.value, ast.Call) else ""
        if callee in ("getLogger", "get_logger"):
            return "logging"
        if not isinstance(target, ast.Name):
            return None
        is_declared_alias = last_name(getattr(node, "annotation", None)) == "TypeAlias"
        if is_declared_alias or callee in _TYPE_MAKERS or target.id == "TYPE_CHECKING" or self._is_alias(node, target):
            return "annotation"
        if node.value and is_prose(text_of(node.value)) and (function := self._function(node)):
            reads = self._local_reads[function, target.id]
            return "wording" if reads and all(map(self._is_in_message, reads)) else None
        return "wording" if node.value and target.id in _HELP_KEYWORDS and is_prose(text_of(node.value)) else None

    def _is_alias(self, node: Any, target: ast.Name) -> bool:
        """Whether a module's name is used in annotations, and nowhere else."""
        if not isinstance(node.value, ast.Subscript | ast.BinOp) or node.col_offset:
            return False
        reads = self._reads[target.id]
        return bool(reads) and all(any(field in TYPES for _, field in self._index.ancestry(each)) for each in reads)

    def _of_arguments(self, call: ast.Call) -> Iterator[tuple[ast.AST, Note]]:
        if last_name(call) == "cast" and len(call.args) == 2:
            yield call.args[0], "annotation"
        takes_message = takes_a_message(call, self._index)
        yield from ((each, "wording") for each in call.args if takes_message and is_prose(text_of(each)))
        for keyword in call.keywords:
            text = text_of(keyword.value)
            is_help = keyword.arg in _HELP_KEYWORDS and (
                is_prose(text) or (text and keyword.arg in ("help", "metavar"))
            )
            if is_help or (takes_message and keyword.arg in MESSAGE_KEYS and is_prose(text)):
                yield keyword, "wording"

    def _function(self, node: ast.AST) -> ast.AST | None:
        """The outermost function around a node."""
        return next((each for each, _ in reversed([*self._index.ancestry(node)]) if isinstance(each, FUNCTIONS)), None)

    def _is_in_message(self, node: ast.AST) -> bool:
        for above, field in self._index.ancestry(node):
            if isinstance(above, ast.keyword) and above.arg not in MESSAGE_KEYS:
                return False
            is_raised = isinstance(above, ast.Call) and takes_a_message(above, self._index)
            if field == "msg" or is_raised or _only_logs(above):
                return True
        return False


def _only_logs(node: ast.AST) -> bool:
    if isinstance(node, ast.If):
        return all(map(_only_logs, [*node.body, *node.orelse]))
    call = node.value if isinstance(node, ast.Expr) else None
    call = call.value if isinstance(call, ast.Await) else call
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)):
        return False
    return call.func.attr.removesuffix("_once") in _LEVELS and bool(_LOGGER.search(last_name(call.func.value)))


def takes_a_message(call: ast.Call, index: Index) -> bool:
    """Whether a call makes an exception or a warning."""
    if index.parents[call][1] == "exc" or last_name(call) == "warn" or _EXCEPTION.search(last_name(call)):
        return True
    if last_name(call) != "__init__":
        return False
    owner = next((each for each, _ in index.ancestry(call) if isinstance(each, ast.ClassDef)), None)
    return owner is not None and any(_EXCEPTION.search(name) for name in (owner.name, *map(last_name, owner.bases)))


def text_of(node: ast.AST) -> str:
    """The literal text of an expression that makes a string, with `X` for each value put in. Empty for any other."""
    if isinstance(node, ast.Constant):
        return node.value if isinstance(node.value, str) else ""
    if isinstance(node, ast.JoinedStr):
        return "".join(text_of(part) or "X" for part in node.values)
    if isinstance(node, ast.BinOp):
        left: ast.AST = node
        texts: list[str] = []
        while isinstance(left, ast.BinOp):
            texts.insert(0, text_of(left.right))
            left = left.left
        texts.insert(0, text_of(left))
        return "".join(text or "X" for text in texts) if any(texts) else ""
    if isinstance(node, ast.IfExp):
        return text_of(node.body) and text_of(node.orelse)
    if isinstance(node, ast.Call) and last_name(node) in ("_", "gettext", "ngettext") and node.args:
        return text_of(node.args[0])
    return text_of(node.func.value) if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else ""
