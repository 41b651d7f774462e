"""Test code as units, and how the units of two versions differ.

A unit is a function, the head of a class or group, one imported name, the examples of one docstring, any other
statement outside a function, or a whole file of data.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import Literal, NamedTuple

from falsify import languages
from falsify.languages import Statement
from falsify.languages.diff import changed_ranges
from falsify.languages.source import load

Role = Literal["function", "group", "statement", "import", "examples", "data"]
Kind = Literal["added", "removed", "moved", "extended", "inserted", "respelt", "new-head", "grown", "rewritten"]
"""`extended` has only more rows in a table, or more statements at its end. `inserted` has more statements anywhere.
`respelt` and `new-head` have the same body: the first keeps each word of its decorators, and the second does not.
`grown` is rewritten, with more statements than it had, or as many and more checks."""

WORD = re.compile(r"[^\W\d][\w$]*")
_CHECK = re.compile(
    r"assert|expect|should|raises|throws|rejects|require\s*\.|\bCHECK|\bREQUIRE|verify|unwrap|panic|>>>|Output:"
    r"|\.\s*(?:error|fatal|fail|warns|equal|deepEqual|is|ok)",
    re.IGNORECASE,
)
_STRING = re.compile(r"""(["'`])((?:\\.|(?!\1).)+)\1""")
_ROWS = re.compile(r"""(?:(?:"[^"]*":\s*|[\w.]+)?[\[{(].*[\]})],\s*(?:(?://|\#)[^\n]*)?\s*)""", re.DOTALL)
_PYTHON_EXAMPLES = re.compile(r"^[ \t]*>>> .*(?:\n(?![ \t]*(?:\"{3}|'{3}))[ \t]*\S.*)*", re.MULTILINE)
_RUST_EXAMPLES = re.compile(r"^[ \t]*//[/!] *```.*\n(?:[ \t]*//[/!].*\n)*?[ \t]*//[/!] *```", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Unit:
    """`scope` has the names of the classes or groups around it, and `code` is a form that ignores layout."""

    role: Role
    path: str
    scope: tuple[str, ...]
    name: str
    code: str
    text: str = ""
    statement: Statement | None = None
    line: int = 0
    """The first of `text`."""

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(WORD.findall(self.code))

    @cached_property
    def defines(self) -> frozenset[str]:
        """The names by which other test code uses it."""
        if self.role == "data":
            return frozenset(WORD.findall(self.path.rpartition(".")[0] or self.path)[-2:])
        if self.role == "statement" and self.statement:
            return frozenset() if self.statement.blocks and not self.is_assignment else self.statement.binds
        is_title = self.role == "examples" or any(f"{quote}{self.name}{quote}" in self.head for quote in "\"'`")
        return frozenset(() if is_title and self.role != "import" else self.name.split("."))

    @property
    def is_assignment(self) -> bool:
        return bool(re.match(r"[^({\n]*=", self.text))

    @property
    def head(self) -> str:
        return self.statement.head if self.statement else ""

    @cached_property
    def title(self) -> str:
        """What it would be called as a test. A statement such as `it("adds", check(1))` goes by its first string."""
        found = None if self.name else _STRING.search(self.text)
        return found[2] if found else self.name


class Difference(NamedTuple):
    kind: Kind
    old: Unit | None
    new: Unit | None

    @property
    def unit(self) -> Unit:
        unit = self.new or self.old
        assert unit
        return unit

    @property
    def words(self) -> frozenset[str]:
        """The words that one version has more often than the other."""
        old, new = (Counter(WORD.findall(unit.code if unit else "")) for unit in (self.old, self.new))
        return frozenset((old - new) + (new - old))

    @property
    def added_lines(self) -> dict[int, str]:
        """The lines that only the new version of an altered unit has, by their numbers in its file."""
        if not (self.old and self.new):
            return {}
        before, after = ([line.strip() for line in unit.text.split("\n")] for unit in (self.old, self.new))
        added = (at for _, _, first, last in changed_ranges(before, after) for at in range(first, last))
        return {self.new.line + at: after[at] for at in added}


def units_of(path: str, data: bytes | None, is_test_code: bool) -> list[Unit]:
    """The units of a file of the tests. Of any other file: its examples, and the tests that stand among its code."""
    if data is None:
        return []
    text, outline = data.decode(errors="replace"), None
    with suppress(languages.Stale):
        if languages.language_of(path, data):
            text, outline = load(path, data).text, languages.outline(path, data)
    if outline is None and is_test_code:
        return list(_examples(path, text, ())) or [Unit("data", path, (), "", text)]
    return [*_units(path, text, outline or (), (), is_test_code), *_examples(path, text, outline or ())]


def _units(path: str, text: str, block: Iterable[Statement], scope: tuple[str, ...], is_test: bool) -> Iterator[Unit]:
    for each in (each for each in block if each.kind != "inert"):
        is_wanted, own_text = is_test or each.is_test, text[each.start : each.end]
        has_defs = any(inner.name for block in each.blocks for inner, _ in languages.walk(block))
        if each.kind == "class" or (each.kind != "function" and has_defs):
            inside = (*scope, each.name) if each.name else scope
            if is_wanted:
                yield Unit("group", path, scope, each.name, each.untyped_head or each.head, statement=each)
            for inner in each.blocks:
                yield from _units(path, text, inner, inside, is_wanted)
        elif is_wanted and (imports := _imports(each)) is not None:
            yield from (Unit("import", path, scope, name, target) for name, target in imports)
        elif is_wanted:
            role: Role = "function" if each.kind == "function" else "statement"
            yield Unit(
                role,
                path,
                scope,
                each.name,
                each.untyped or each.code,
                own_text,
                each,
                text.count("\n", 0, each.start) + 1,
            )


def _imports(statement: Statement) -> Sequence[tuple[str, str]] | None:
    if statement.kind == "import":
        return statement.imports
    required = not statement.blocks and re.search(r"=[\s\[]*require\W+([^\"'`]+)", statement.code)
    return [(name, required[1]) for name in sorted(statement.binds)] if required else None


def _examples(path: str, text: str, outline: Sequence[Statement]) -> Iterator[Unit]:
    """Doctests, by the def that they document. Python has them inside it, and Rust above it."""
    is_rust = path.endswith(".rs")
    defs = [(each, scope) for each, scope in languages.walk(outline) if each.name]
    found: defaultdict[tuple[tuple[str, ...], str], list[str]] = defaultdict(list)
    for example in (_RUST_EXAMPLES if is_rust else _PYTHON_EXAMPLES).finditer(text):
        if is_rust:
            owners = [] if "//!" in example[0] else [pair for pair in defs if pair[0].start >= example.end()][:1]
        else:
            owners = [pair for pair in defs if pair[0].start <= example.start() < pair[0].end][-1:]
        found[(owners[0][1], owners[0][0].name) if owners else ((), "")].append(" ".join(example[0].split()))
    return (Unit("examples", path, scope, name, "\n".join(codes)) for (scope, name), codes in found.items())


def differences(old: Iterable[Unit], new: Iterable[Unit]) -> list[Difference]:
    """How the units of some files changed. Those that stayed as and where they were are left out."""
    gone, come = dict.fromkeys(old), dict.fromkeys(new)

    def paired(key: Callable[[Unit], Hashable]) -> list[tuple[Unit, Unit]]:
        waiting: defaultdict[Hashable, list[Unit]] = defaultdict(list)
        for unit in gone:
            waiting[key(unit)].append(unit)
        pairs = [(waiting[key(unit)].pop(0), unit) for unit in come if waiting[key(unit)]]
        for before, after in pairs:
            del gone[before], come[after]
        return pairs

    paired(lambda unit: (unit.role, unit.path, unit.scope, unit.name, unit.code))
    found = [Difference("moved", *pair) for pair in paired(lambda unit: (unit.role, unit.name, unit.code))]
    altered = paired(lambda unit: (unit.role, unit.path, unit.scope, unit.name or unit.defines or unit.title))
    found += [Difference(_kind(*pair), *pair) for pair in altered]
    found += [Difference("moved", *pair) for pair in paired(_without_name)]
    found += [Difference("removed", unit, None) for unit in gone]
    return found + [Difference("added", None, unit) for unit in come]


def _without_name(unit: Unit) -> Hashable:
    return unit.code.replace(unit.title, "", 1) if unit.role == "function" or unit.title != unit.name else unit


def _kind(old: Unit, new: Unit) -> Kind:
    if old.role == "examples":
        return "extended" if new.code.startswith(old.code) else "rewritten"
    if old.role in ("import", "data") or not (old.statement and new.statement):
        return "new-head"
    if _only_gained_rows(old.text, new.text):
        return "extended"
    before, after = _body(old.statement), _body(new.statement)
    if old.role == "group" or (old.role == "function" and before and before == after):
        return "respelt" if _all_words(old.head) <= _all_words(new.head) else "new-head"
    if not before or old.statement.head != new.statement.head:
        return "rewritten"
    if after[: len(before)] == before:
        return "extended"
    remaining = iter(after)
    is_kept = all(each in remaining for each in before)
    if is_kept:
        return "inserted" if not _overwrites(old.statement, new.statement) else "rewritten"
    old_size, new_size = ((len(body), sum(is_check(code) for _, code in body)) for body in (before, after))
    return "grown" if new_size > old_size else "rewritten"


def _overwrites(old: Statement, new: Statement) -> bool:
    """Whether an inserted statement sets a name that the test already had, and so may change what it checks."""
    had = Counter(each.code for each, _ in languages.walk([old]))
    simple = [each for each, _ in languages.walk([new]) if not each.blocks]
    inserted = Counter(each.code for each in simple) - had
    targets = (re.match(r"([^=(]+)[^=!<>]=[^=]", f"{each.code} ") for each in simple if each.code in inserted)
    return any(not old.reads.isdisjoint(WORD.findall(found[0][:-2])) for found in targets if found)


def _body(statement: Statement) -> list[tuple[int, str]]:
    """Each statement inside it, with its depth, without the statements inside that one."""
    inner = (each for block in statement.blocks for each in block if each.kind != "inert")
    return [
        line
        for each in inner
        for line in [
            (0, each.untyped_head or each.head or each.code),
            *((depth + 1, code) for depth, code in _body(each)),
        ]
    ]


def _all_words(code: str) -> Counter[str]:
    return Counter(re.findall(r"\w+|[-+<>!]", code))


def _only_gained_rows(old: str, new: str) -> bool:
    """Whether the new text is the old one with more lines, which are bracketed items of a table."""
    before, after = ([line.strip() for line in text.splitlines() if line.strip()] for text in (old, new))
    changes = [
        each for each in SequenceMatcher(None, before, after, autojunk=False).get_opcodes() if each[0] != "equal"
    ]
    return bool(changes) and all(
        tag == "insert" and _are_rows(after, first, last) for tag, _, _, first, last in changes
    )


def _are_rows(lines: list[str], first: int, last: int) -> bool:
    """A diff may start an inserted block late, on a line that it shares with the row that follows."""
    while not _ROWS.fullmatch("\n".join(lines[first:last])):
        if not first or lines[first - 1] != lines[last - 1]:
            return False
        first, last = first - 1, last - 1
    return True


def is_check(code: str) -> bool:
    """A guess at whether some test code asserts anything."""
    return bool(_CHECK.search(code))


def stem(path: str) -> str:
    """The name by which other code would import a file."""
    folder, name = posixpath.split(posixpath.splitext(path)[0])
    return posixpath.basename(folder) if name in ("__init__", "index", "mod") else name
