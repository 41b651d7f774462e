"""How a change is split into pieces, and which mutants come of them. No test process runs here."""

import ast
import random
from textwrap import dedent

import pytest

from falsify import languages
from falsify.changes.files import File
from falsify.changes.hunks import undone
from falsify.commands.prove import breaks
from falsify.commands.prove.pieces import Pieces, compare, text_edits


class Change:
    """Files by path, each as a pair of versions."""

    def __init__(self, files):
        def data(text):
            return text if text is None or isinstance(text, bytes) else dedent(text).lstrip("\n").encode()

        self.files = {path: File(path, *map(data, pair)) for path, pair in files.items()}
        self.pieces = Pieces(map(compare, self.files.values()))
        self.main, self.minor = breaks.breaks_of(self.pieces)
        self.labels = [each.label for each in self.main]

    def read(self, path):
        return self.files[path].after

    def result(self, changes):
        mutation = languages.resolve(changes, self)
        assert mutation.defect is None
        return {path: change.after.decode() for path, change in mutation.files.items()}


def change(old, new, path="lib.py"):
    return Change({path: (old, new)})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("def f(a):\n    return a + 1\n", '# Adds.\ndef f(a: int) -> int:\n    """One."""\n    return (\n  a+1)\n'),
        ("Id = Union[int, str]\ndef f(a: Id): ...\n", "Id = int | str\ndef f(a: Id): ...\n"),
        ("def f():\n    a()\n    b()\n", "def g():\n    a()\n    b()\ndef f():\n    g()\n"),
        ("x = []\n", "x: list[int] = []\n"),
        ("def f(a):\n    return a\n", "def f(a):\n    return cast(int, a)\n"),
        ("import a\n", "import a, b\nif TYPE_CHECKING:\n    from c import D\n"),
        ("try:\n    import a\nexcept ImportError:\n    import b\n", "import a\n"),
        ('VERSION = "1.2.0"\n', 'VERSION = "1.3.0rc1"\n'),
        ("def f(a):\n    g(a)\n", "def f(a):\n    assert a\n    logger.info('%s', a)\n    g(a)\n"),
        ("def f():\n    raise ValueError('bad')\n", "def f():\n    raise ValueError('worse')\n"),
        ("def f():\n    a()\ndef g():\n    b()\n", "def g():\n    b()\ndef f():\n    a()\n"),
        ("def f():\n    a()\ndef g():\n    f()\n", "def h():\n    a()\ndef g():\n    h()\n"),
    ],
)
def test_what_no_test_need_notice_has_no_mutant(old, new):
    assert change(old, new).labels == []


@pytest.mark.parametrize(
    ("old", "new", "labels"),
    [
        ("return a", "return a.strip()", ["undo the change in `f`: drop `.strip()`"]),
        ("return a + 1", "return a + 2", ["undo the change in `f`: `return a + 2` → `return a + 1`"]),
        ("if a:\n    g()\n    h()", "if a:\n    g()\nh()", ["undo the change in `f`: move `h()` back"]),
        ("g()\nh()", "h()", ["undo the change in `f`: put back `g()`"]),
        ("return a", "if a:\n    return 0\nreturn a", ["delete guard `a` in `f`"]),
        (
            "g(1)\nh()\ni(1)",
            "g(2)\nh()\ni(2)",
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
    found = change(*("def f(a):\n" + "".join(f"    {line}\n" for line in body.split("\n")) for body in (old, new)))
    assert found.labels == labels


def test_statements_that_trade_places_are_one_piece():
    old = "def f():\n    flush()\n    close()\n"
    found = change(old, "def f():\n    close()\n    flush()\n")
    assert [found.result(each.edits) for each in found.main] == [{"lib.py": old}]


def test_a_guard_that_is_only_indented_is_not_new():
    body = "if a:\n{0}    return 1\n{0}g()\n"
    found = change(
        f"def f(a):\n    {body.format('    ')}", f"def f(a):\n    with lock:\n        {body.format(' ' * 8)}"
    )
    assert [each.kind for each in found.main] == ["undo"]


def test_new_functions_are_stubbed_and_their_guards_deleted():
    found = change(
        None,
        """
        LIMIT = 9
        class Cap:
            def apply(self, n):
                assert n
                if n > LIMIT:
                    return LIMIT
                return n
            def hook(self):
                raise NotImplementedError
        """,
    )
    assert [each.id for each in found.main] == ["stub-apply", "apply-n-gt-limit"]
    assert [found.pieces.declared_name(piece) for piece in found.pieces.main] == ["LIMIT"]


def test_a_def_that_moves_and_changes_is_judged_by_what_changed():
    found = Change(
        {
            "a.py": ("def f(n):\n    n += 1\n    return n\n", "from b import f\n"),
            "b.py": (None, "def f(n):\n    n += 1\n    return -n\n"),
        }
    )
    assert [found.result(each.edits) for each in found.main] == [{"b.py": "def f(n):\n    n += 1\n    return n\n"}]


def test_undoing_brings_back_the_import_and_the_helper_that_the_old_code_used():
    found = change(
        "import math\n\ndef half(n):\n    return math.floor(n / 2)\n\ndef f(n):\n    return half(n)\n",
        "def f(n):\n    return n >> 1\n",
    )
    names = {}
    exec(found.result(found.main[0].edits)["lib.py"], names)
    assert names["f"](5.0) == 2


def test_constants_that_only_serve_a_piece_are_no_pieces_themselves():
    found = change("OLD = 1\ndef f():\n    return OLD\n", "NEW = 2\ndef f():\n    return NEW\n")
    [undo] = found.main
    names = {}
    exec(found.result(undo.edits)["lib.py"], names)
    assert names["f"]() == 1


@pytest.mark.parametrize(("signature", "count"), [("a=1, loud=False", 1), ("a=2, loud=False", 2)])
def test_a_new_parameter_is_judged_by_the_code_that_uses_it(signature, count):
    assert len(change("def f(a=1):\n    g(a)\n", f"def f({signature}):\n    g(a or loud)\n").main) == count


def test_a_statement_that_is_slipped_into_extracted_code_is_judged():
    found = change("def f():\n    a()\n    b()\n", "def g():\n    a()\n    b()\n    c()\ndef f():\n    g()\n")
    assert [each.id for each in found.main] == ["undo-f"]


def test_pieces_that_share_a_name_are_the_first_to_be_joined():
    found = Change(
        {
            "a.py": (
                "def cut(n):\n    return n\ndef g():\n    return 1\n",
                "def cut(n, to):\n    return n\ndef g():\n    return 2\n",
            ),
            "b.py": ("def f():\n    return cut(1)\n", "def f():\n    return cut(1, 2)\n"),
        }
    )
    first, *_, last = found.pieces.wider_groups(found.main[-1].pieces)
    assert [sorted(piece.place.scope[0] for piece in group) for group in (first, last)] == [
        ["cut", "f"],
        ["cut", "f", "g"],
    ]


def test_each_thing_that_a_piece_adds_is_dropped_by_itself():
    found = change(
        "def f(a):\n    return isinstance(a, (int, str))\n",
        "def f(a):\n    return isinstance(a, (int, str, set, list))\n",
    )
    assert [each.edits[0].args for each in breaks.drops_of(found.pieces, found.pieces.main[0])] == [("set",), ("list",)]


def test_an_id_outlasts_changes_elsewhere():
    old = "def f():\n    g(1)\n    h()\n    i(1)\n"
    new = old.replace("1", "2")
    assert [each.id for each in change(old, new).main] == [each.id for each in change(old, f"# More.\n\n{new}").main]


def test_a_file_saved_on_windows_keeps_its_bytes():
    old = "\ufeffdef f():\r\n    g('é')\r\n    return 1\r\n"
    found = change(old.encode(), old.replace("    return 1", "    h()\r\n    return 2").encode())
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
    assert found.result(found.pieces.undo(found.main[0].pieces, drops_imports=True)) == {"p.go": old}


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
        assert ast.dump(ast.parse(undone(new, compared.hunks))) == ast.dump(ast.parse(old)), seed


def test_text_edits_give_the_wanted_text_where_lines_repeat():
    for seed in range(200):
        chance = random.Random(seed)
        text, wanted = (
            "x\n" + "".join(chance.choices(["a\n", "  a\n", "b\n", "\n"], k=chance.randint(0, 14))) for _ in range(2)
        )
        if text != wanted:
            found = Change({"d.txt": (wanted.encode(), text.encode())})
            assert found.result(text_edits("d.txt", text, wanted)) == {"d.txt": wanted}, seed
