"""How a change is split into pieces, and which mutants come of them. No test process runs here."""

import ast
import random
from textwrap import dedent

import pytest

from falsify import languages
from falsify.changes.comparison import compare
from falsify.changes.files import File
from falsify.changes.hunks import undone
from falsify.changes.undo import text_edits
from falsify.commands.prove.mutants import plan
from falsify.commands.prove.platforms import Platforms
from falsify.commands.prove.subproject import SubProject
from falsify.model import Suite
from falsify.model.inventory import Inventory
from falsify.model.run import Run


class Change:
    """Files by path, each as a pair of versions."""

    def __init__(self, files):
        def data(text):
            return text if text is None or isinstance(text, bytes) else dedent(text).lstrip("\n").encode()

        self.files = {path: File(path, *map(data, pair)) for path, pair in files.items()}
        sub = SubProject(Suite(), Inventory(), Run(), list(map(compare, self.files.values())))
        self.pieces = sub.pieces
        planned = plan(sub, Platforms(sub), "main")
        self.main = [each for each in planned if not each.note]
        self.notes = [each.note for each in planned if each.note]
        self.labels = [each.label for each in self.main]

    def read(self, path):
        return self.files[path].after

    def result(self, changes):
        mutation = languages.resolve(changes, self)
        assert mutation.defect is None
        return {path: change.after.decode() for path, change in mutation.files.items()}


def change(old, new, path="lib.py"):
    return Change({path: (old, new)})


def change_of_body(old, new):
    return change(*("def f(a):\n" + "".join(f"    {line}\n" for line in body.split("\n")) for body in (old, new)))


def tree(planned):
    return {(each.kind, each.text.partition("\n")[0]): tree(each.inner) for each in planned}


@pytest.mark.parametrize(
    ("old", "new", "notes"),
    [
        ("def f(a):\n    return a + 1\n", '# Adds.\ndef f(a):\n    """One."""\n    return (\n  a+1)\n', []),
        ("def f():\n    a()\ndef g():\n    b()\n", "def g():\n    b()\ndef f():\n    a()\n", []),
        ("def f():\n    a()\ndef g():\n    f()\n", "def h():\n    a()\ndef g():\n    h()\n", []),
        ("def f():\n    a = g()\n    return a\n", "def f():\n    b = g()\n    return b\n", []),
        ("import a\n", "import a, b\n", []),
        ("from pkg.a import f\nf()\n", "from .a import f\nf()\n", []),
        ("def f(a):\n    return a\n", "def f(a: int) -> int:\n    return cast(int, a)\n", ["annotation"]),
        ("from typing import S\nx: S\n", "from collections.abc import S\nx: S\n", ["annotation"]),
        ('VERSION = "1.2.0"\n', 'VERSION = "1.3.0rc1"\n', ["version"]),
        ("def f(a):\n    g(a)\n", "def f(a):\n    assert a\n    log.info(a)\n    g(a)\n", ["assert", "logging"]),
        ("def f():\n    raise OSError('It is bad.')\n", "def f():\n    raise OSError('It is worse.')\n", ["wording"]),
    ],
)
def test_what_no_test_need_notice_is_at_most_a_note(old, new, notes):
    found = change(old, new)
    assert found.labels == []
    assert found.notes == notes


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("CONVERSION_RATE = 1.5\n", "CONVERSION_RATE = 9.75\n"),
        ("from math import ceil as whole\nwhole(1)\n", "from math import floor as whole\nwhole(1)\n"),
        ("def f():\n    return redirect('/a')\n", "def f():\n    return redirect('/b')\n"),
        (
            "class A:\n    x = 1\n    y = 1\nclass B:\n    y = 1\n",
            "class A:\n    y = 1\nclass B:\n    y = 1\n    x = 1\n",
        ),
        ("def f(a=1):\n    return a\n", "def f(a=2):\n    return a\n"),
        ("@admin\ndef f():\n    return 1\n", "def f():\n    return 1\n"),
    ],
)
def test_a_change_that_only_looks_harmless_is_undone(old, new):
    assert change(old, new).labels


@pytest.mark.parametrize(
    ("old", "new", "labels"),
    [
        ("return a", "return a.strip()", ["undo the change in `f`: drop `.strip()`"]),
        ("g({'a': 1, 'c': 3})", "g({'a': 1, 'b': 2, 'c': 3})", ["undo the change in `f`: drop `'b': 2`"]),
        ("return a + 1", "return a + 2", ["undo the change in `f`: `return a + 2` → `return a + 1`"]),
        ("if a:\n    g()\n    h()", "if a:\n    g()\nh()", ["undo the change in `f`: move `h()` back"]),
        ("g()\nh()", "h()", ["undo the change in `f`: put back `g()`"]),
        ("return a", "if a:\n    return 0\nreturn a", ["delete guard `a` in `f`"]),
        (
            "g(1)\ni(1)",
            "g(2)\ni(2)",
            ["undo the change in `f`: `g(2)` → `g(1)`", "undo the change in `f`: `i(2)` → `i(1)`"],
        ),
        (
            "if a:\n    g()\nelse:\n    h()",
            "if a:\n    g()\nelif b:\n    i()\nelse:\n    h()",
            ["delete guard `b` in `f`"],
        ),
    ],
)
def test_each_piece_has_one_mutant_in_a_reviewers_words(old, new, labels):
    assert change_of_body(old, new).labels == labels


def test_a_new_guard_with_no_braces_is_one_mutant():
    old = "function f(n) {\n  return n;\n}\n"
    found = change(old, old.replace("  return", "  if (n < 1) return 1;\n  return"), "f.js")
    assert found.labels == ["delete guard `n < 1` in `f`"]


def test_statements_that_trade_places_are_one_piece():
    old = "def f():\n    flush()\n    close()\n"
    found = change(old, "def f():\n    close()\n    flush()\n")
    assert [found.result(each.edits) for each in found.main] == [{"lib.py": old}]


def test_a_guard_that_is_only_indented_is_not_new():
    found = change_of_body("if a:\n    return 1\ng()", "with lock:\n    if a:\n        return 1\n    g()")
    assert tree(found.main) == {("undo", "with lock:"): {}}


def test_new_code_is_taken_away_part_by_part():
    found = change(
        None,
        """
        LIMIT = 9
        class Cap:
            def apply(self, n):
                if n and n > LIMIT:
                    self.count()
                    return LIMIT
                return n
            def hook(self):
                raise NotImplementedError
        """,
    )
    guard = {
        ("always-true", "n and n > LIMIT"): {},
        ("operand", "n"): {},
        ("operand", "n > LIMIT"): {},
        ("statement", "self.count()"): {},
        ("statement", "return LIMIT"): {},
    }
    body = {("never-true", "n and n > LIMIT"): guard, ("statement", "return n"): {}}
    assert tree(found.main) == {("stub", "def apply(self, n):"): body}
    assert [hunk.new_text for hunk in found.pieces.supporting] == ["LIMIT = 9", "class Cap:"]


def test_only_an_argument_of_a_new_call_is_a_note():
    [old_call] = change_of_body("return g(a)", "return g(a, x=1, y=2)").main
    [new_call] = change_of_body("return a", "return g(a, x=1, y=2)").main
    assert {each.text: each.note for each in old_call.inner} == {"x=1": None, "y=2": None}
    assert {each.text: each.note for each in new_call.inner} == {"x=1": "argument", "y=2": "argument"}


def test_each_changed_line_of_a_table_is_undone_by_itself():
    table = 'RATES = {{\n    "a": {},\n    "b": {},\n}}\n'
    found = change(table.format(1, 2), table.format(3, 4))
    singly = [found.result(each.edits)["lib.py"] for each in found.main[0].inner if each.kind == "lines"]
    assert singly == [table.format(1, 4), table.format(3, 2)]


def test_a_def_that_moves_and_changes_is_judged_by_what_changed():
    found = Change(
        {
            "a.py": ("def f(n):\n    n += 1\n    return n\n", "from b import f\n"),
            "b.py": (None, "def f(n):\n    n += 1\n    return -n\n"),
        }
    )
    assert [found.result(each.edits) for each in found.main] == [{"b.py": "def f(n):\n    n += 1\n    return n\n"}]


def test_a_def_that_moves_to_where_its_names_differ_is_new_code():
    function = "def f():\n    return LIMIT\n"
    found = Change(
        {"a.py": (f"LIMIT = 1\n{function}", "LIMIT = 1\n"), "b.py": ("LIMIT = 2\n", f"LIMIT = 2\n{function}")}
    )
    assert [each.id for each in found.main] == ["stub-f"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "import math\ndef g(n):\n    return math.floor(n / 2)\ndef f(n):\n    return g(n)\n",
            "def f(n):\n    return n >> 1\n",
        ),
        ("OLD = 2\ndef f(n):\n    return OLD\n", "NEW = 3\ndef f(n):\n    return NEW\n"),
    ],
)
def test_undoing_brings_back_what_the_old_code_used(old, new):
    found, names = change(old, new), {}
    [undo] = found.main
    exec(found.result(undo.edits)["lib.py"], names)
    assert names["f"](5.0) == 2


@pytest.mark.parametrize(("signature", "count"), [("a=1, loud=False", 1), ("a=2, loud=False", 2)])
def test_a_new_parameter_is_judged_by_the_code_that_uses_it(signature, count):
    assert len(change("def f(a=1):\n    g(a)\n", f"def f({signature}):\n    g(a or loud)\n").main) == count


def test_pieces_that_share_a_name_are_joined_before_others():
    found = Change(
        {
            "a.py": (
                "def cut(n):\n    return n\ndef g():\n    return 1\n",
                "def cut(n, to):\n    return n\ndef g():\n    return 2\n",
            ),
            "b.py": ("def f():\n    return cut(1)\n", "def f():\n    return cut(1, 2)\n"),
        }
    )
    groups = found.pieces.wider_groups(found.main[-1].hunks[0], [])
    scopes = [tuple(sorted(piece.place.scope[0] for piece in group)) for group in groups]
    assert list(dict.fromkeys(scopes)) == [("f",), ("cut", "f"), ("cut", "f", "g")]


def test_an_id_outlasts_changes_elsewhere():
    old = "def f():\n    g(1)\n    h()\n    i(1)\n"
    new = old.replace("1", "2")
    assert [each.id for each in change(old, new).main] == [each.id for each in change(old, f"# More.\n\n{new}").main]


def test_a_file_saved_on_windows_keeps_its_bytes():
    old = "\ufeffdef f():\r\n    g('é')\r\n    return 1\r\n"
    found = change(old.encode(), old.replace("return 1", "return (\r\n        2\r\n    )").encode())
    assert found.result(found.main[0].edits) == {"lib.py": old}


def test_a_data_file_is_split_into_its_hunks():
    found = change("a,1\nb,2\nb,2\nb,2\nb,2\nc,3\n", "a,9\nb,2\nb,2\nb,2\nb,2\nc,9\n", "rates.csv")
    assert [found.result(each.edits)["rates.csv"].count("9") for each in found.main] == [1, 1]


def test_rust_tests_beside_the_code_are_no_pieces():
    tests = "#[cfg(test)]\nmod tests {{\n    #[test]\n    fn t() {{\n        assert_eq!(super::f(), {});\n    }}\n}}\n"
    old, new = (f"fn f() -> u8 {{\n    {n}\n}}\n{tests.format(n)}" for n in (1, 2))
    found = change(old, new, "src/lib.rs")
    assert [found.result(each.edits) for each in found.main] == [
        {"src/lib.rs": f"fn f() -> u8 {{\n    1\n}}\n{tests.format(2)}"}
    ]


def test_a_go_import_goes_with_the_piece_that_used_it():
    old = 'package p\n\nimport (\n\t"fmt"\n)\n\nfunc F(s string) string {\n\treturn fmt.Sprint(s)\n}\n'
    found = change(old, old.replace('"fmt"', '"fmt"\n\t"strings"').replace("(s)\n", "(strings.TrimSpace(s))\n"), "p.go")
    assert [found.result(each.edits) for each in found.main] == [{"p.go": old}]


def random_block(chance, depth):
    lines = []
    for _ in range(chance.randint(1, 3)):
        shapes = [["if a{}:"], ["if a{}:", "elif b{}:", "else:"], ["try:", "except E{}:"], ["with c{}:"]]
        for header in chance.choice(shapes) if depth and chance.random() < 0.5 else [None]:
            if header is None:
                lines.append(f"g({chance.randint(0, 3)})" + chance.choice(["", "  # why"]))
            else:
                lines += [
                    header.format(chance.randint(0, 1)),
                    *(f"    {line}" for line in random_block(chance, depth - 1)),
                ]
    return lines


def test_undoing_every_hunk_gives_the_old_code():
    for seed in range(150):
        chance = random.Random(seed)
        old, new = ("def f():\n" + "".join(f"    {line}\n" for line in random_block(chance, 2)) for _ in range(2))
        compared = compare(File("lib.py", old.encode(), new.encode()))
        chance.shuffle(compared.hunks)
        assert ast.dump(ast.parse(undone(new, compared.hunks))) == ast.dump(ast.parse(old)), seed


def test_undoing_every_hunk_of_a_class_gives_its_attributes_in_their_old_order():
    def attributes(text):
        return [ast.dump(each) for each in ast.parse(text).body[0].body if isinstance(each, ast.Assign)]

    members = [f"def m{n}(self): pass" if n % 3 == 2 else f"a{n} = {n}" for n in range(12)]
    for seed in range(150):
        chance = random.Random(seed)
        kept = ([each for each in members if chance.random() < 0.6] for _ in range(2))
        old, new = ("class C:\n" + "".join(f"    {each}\n" for each in [*side, "def z(self): pass"]) for side in kept)
        compared = compare(File("lib.py", old.encode(), new.encode()))
        chance.shuffle(compared.hunks)
        assert attributes(undone(new, compared.hunks)) == attributes(old), seed


def test_text_edits_give_the_wanted_text_where_lines_repeat():
    for seed in range(200):
        chance = random.Random(seed)
        text, wanted = (
            "x\n" + "".join(chance.choices(["a\n", "  a\n", "b\n", "\n"], k=chance.randint(0, 14))) for _ in range(2)
        )
        if text != wanted:
            found = Change({"d.txt": (wanted.encode(), text.encode())})
            assert found.result(text_edits("d.txt", text, wanted)) == {"d.txt": wanted}, seed
