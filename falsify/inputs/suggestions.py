"""Putting suggested tests into the project's test files."""

import ast
import hashlib
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence

from falsify.languages import Sources, diff
from falsify.languages.source import Source, load
from falsify.model.receipt import Difference

_LONGEST_NAME = 48


def new_test_id(beside: str, function: str, body: Sequence[str], sources: Sources) -> str:
    """An id in the file and the class of the test `beside`. It is empty if that is no test function, as a doctest."""
    path, *holders, name = beside.partition("[")[0].split("::")
    source = load(path, sources.read(path) or b"")
    if not (path.endswith(".py") and name.isidentifier() and source.parses):
        return ""
    subject = function.rpartition(".")[2].strip("_")
    # The digest keeps the name apart from those that other runs suggest, with which it may share a patch.
    digest = hashlib.sha256("\n".join(body).encode(errors="replace")).hexdigest()[:6]
    name = f"{'test' if name.startswith('test') else name}_{subject.lower()[:_LONGEST_NAME]}_{digest}"
    holder = _class_named(source, holders[0]) if holders else None
    needs_class = any(line.lstrip().startswith(("self.", "with self.")) for line in body)
    holders = holders[:1] if holder and (needs_class or not holder.decorator_list) else []  # which may add parameters
    return "" if name in source.text else "::".join([path, *holders, name])


def with_tests(differences: Iterable[Difference], sources: Sources) -> dict[str, bytes]:
    """The test files, with the tests of these differences in them."""
    by_file: defaultdict[str, dict[str, Difference]] = defaultdict(dict)
    for difference in (each for each in differences if each.test):
        by_file[difference.test.partition("::")[0]][difference.test] = difference
    return {
        path: _extended(load(path, sources.read(path) or b""), list(each.values())) for path, each in by_file.items()
    }


def patch(differences: Iterable[Difference], sources: Sources) -> str:
    files = with_tests(differences, sources)
    return diff.of_files({path: (sources.read(path), data) for path, data in sorted(files.items())})


def _extended(source: Source, differences: Sequence[Difference]) -> bytes:
    lines = diff.split_lines(source.text)
    newline = "\r\n" if lines[0].endswith("\r\n") else "\n"
    lines[-1] += "" if lines[-1].endswith("\n") else newline
    unit = indent[1] if (indent := re.search(r"(?m)^(?:async def|def|class) .*\n+([ \t]+)\S", source.text)) else "    "
    added: defaultdict[int, str] = defaultdict(str)
    added[_end_of_imports(source.tree)] = "".join(
        sorted({f"{line}\n" for each in differences for line in each.imports})
    )
    statements = [each for each in source.tree.body if not _is_main_guard(each)]
    for difference in differences:
        _, *holders, name = difference.test.split("::")
        body = "".join(unit + line.replace("    ", unit, line.startswith(" ")) + "\n" for line in difference.body)
        if holders and (holder := _class_named(source, holders[0])):
            margin = lines[holder.body[-1].lineno - 1][: holder.body[-1].col_offset]
            added[holder.end_lineno or 0] += "\n" + textwrap.indent(f"def {name}(self):\n{body}", margin)
        else:  # after any methods that go on the same line
            added[-(statements[-1].end_lineno or 0)] += f"\n\ndef {name}():\n{body}"
    for line in sorted(added, key=lambda line: (abs(line), line < 0), reverse=True):
        lines.insert(abs(line), added[line].replace("\n", newline))
    return "".join(lines).encode(source.encoding, "backslashreplace")


def _class_named(source: Source, name: str) -> ast.ClassDef | None:
    return next((each for each in source.tree.body if isinstance(each, ast.ClassDef) and each.name == name), None)


def _end_of_imports(tree: ast.Module) -> int:
    """The last line of the imports, or of the docstring, before the first def."""
    end = 0
    for place, statement in enumerate(tree.body):
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            break
        if isinstance(statement, ast.Import | ast.ImportFrom) or (not place and ast.get_docstring(tree)):
            end = statement.end_lineno or end
    return end


def _is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test)
