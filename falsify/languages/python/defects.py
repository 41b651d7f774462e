"""What can be told about a mutated Python file without running it."""

import __future__

import ast

from falsify.languages.python import windows
from falsify.languages.python.names import BUILTINS, Names
from falsify.languages.source import NOT_PYTHON, Source, unix
from falsify.languages.splices import spliced
from falsify.languages.workspace import Draft


def examine(draft: Draft) -> str | None:
    """Why the mutated file cannot run: it does not compile, or it reads a name that nothing binds."""
    is_python = draft.original.python or draft.source.python
    if not is_python or draft.data is None or not draft.original.parses or _is_clean_window(draft):
        return None
    return _compile_defect(draft, draft.data) or _unbound_name(draft)


def _names(source: Source) -> Names:
    return source.cached("names", lambda: Names(source.tree))


def _compile_error(code: str | bytes, flags: int = 0) -> BaseException | None:
    try:
        compile(code, "<mutant>", "exec", flags, dont_inherit=True, optimize=0)
    except NOT_PYTHON as error:
        return error
    return None


def _is_clean_window(draft: Draft) -> bool:
    """Whether the statement around the change shows alone that there is no defect. Most do."""
    original = draft.original
    if not draft.splices or draft.source.encoding != original.encoding:
        return False
    start, end = draft.splices[0].start, draft.splices[-1].end
    window = windows.around(original, start, end)[-1]
    # The first two lines may declare the encoding.
    if window.source is original or (original.line_at(start) <= 2 and "coding" in draft.source.text[: end + 200]):
        return False
    splices = [splice.shifted(-window.shift) for splice in draft.splices]
    part = original.with_text(spliced(window.source.text, splices))
    if not (part.parses and _keeps_its_place(window, part)) or _compile_error(unix(part.text), _future_flags(original)):
        return False
    old, new = _names(window.source), Names(part.tree)
    if old.bound - new.bound or old.members - new.members or new.valueless.keys() - old.valueless.keys():
        return False
    fresh = new.free.keys() - old.free.keys() - BUILTINS
    return not fresh or fresh <= _names(original).bound


def _keeps_its_place(window: windows.Window, part: Source) -> bool:
    """Whether the new text is one statement of the same kind and indentation, so that its neighbours read as before."""
    block = part.tree.body
    if len(block) == 1 and isinstance(block[0], ast.ClassDef) and window.source.tree.body[0] is not window.root:
        block = block[0].body
    return (
        [type(node) for node in block] == [type(window.root)]
        and part.before(part.start(block[0])) == window.source.before(window.source.start(window.root))
        and part.text.endswith(("\n", "\r")) >= window.source.text.endswith(("\n", "\r"))
    )


def _future_flags(source: Source) -> int:
    futures = [node for node in source.tree.body if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
    lazy = any(alias.name == "annotations" for node in futures for alias in node.names)
    return __future__.annotations.compiler_flag if lazy else 0


def _compile_defect(draft: Draft, data: bytes) -> str | None:
    error = _compile_error(data)
    # If the original does not compile either, its syntax may be newer than this Python.
    if not error or draft.original.cached("compile error", lambda: _compile_error(draft.before or b"") is not None):
        return None
    line = getattr(error, "lineno", None)
    reason = getattr(error, "msg", None) or str(error) or "it is nested too deeply"
    return f"The mutant does not compile: {reason} (`{draft.path}{f':{line}' if line else ''}`)."


def _unbound_name(draft: Draft) -> str | None:
    if not draft.source.parses:
        return None
    known, now = _unbound(draft.path, _names(draft.original)), _unbound(draft.path, Names(draft.source.tree))
    if not (lost := [(line, key[1]) for key, line in now.items() if key not in known]):
        return None
    line, name = min(lost)
    return f"The mutant leaves `{name}` unbound: `{draft.path}:{line}` reads it, and nothing binds it."


def _unbound(path: str, names: Names) -> dict[tuple[str, str], int]:
    if names.dynamic:
        return names.valueless
    bound = names.bound | BUILTINS
    if path.rpartition("/")[2] == "__init__.py":
        # Importing a submodule binds its name in the package.
        modules = [getattr(node, "module", None) or alias.name for node in names.imports for alias in node.names]
        bound |= {word for module in modules for word in module.split(".")}
    # The interpreter supplies names such as `__file__` and `__class__`.
    missing = [name for name in names.free if name not in bound and not (name[:2] == name[-2:] == "__")]
    return names.valueless | {("", name): names.free[name] for name in missing}
