import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from edit_support import after, edit, mutate, stale

from falsify.languages import BadSnippet, matches, validate

CART = "def total(qty):\n    if qty <= 0:\n        return 0\n\nclass Box:\n  def weight(qty):\n    if qty <= 0: f()\n"


@pytest.mark.parametrize(
    ("code", "snippet", "count"),
    [
        ('f( "a" ,\n  (b), # c\n)', "f('a', b)", 1),
        ("x = u'a' 'b'", "'ab'", 1),
        ("x = 1, 1.0, True", "1", 1),
        ("x = 'a + b'  # a + b", "a + b", 0),
        ("x = f'a{b:a}'", "'a'", 0),
        ("x = f'a{a}'", "a", 1),
        ("x = (a and b) and c", "a and b and c", 1),
        ("x = a and b and c", "a and ...", 1),
        ("x = a and b and c", "... and c", 1),
        ("x = a or b", "a and ...", 0),
        ("f(); f(1); f(1, k=2); g(1)", "f(...)", 3),
        ("f(); f(1); f(1, k=2); f(2, 1)", "f(1, ...)", 2),
        ("f(1, j=1, k=2); f(k=3)", "f(..., k=2)", 1),
        ("f(k=2, j=1); f(1, k=2)", "f(k=2, ...)", 1),
        ("f(k=[1, 2], j=1)", "f(k=[1, ...], ...)", 1),
        ("f(1, k=2)", "f(1)", 0),
        ("x = {1: 2, 3: 4}", "{1: 2, ...}", 1),
        ("x = a < b + 1", "a < ...", 1),
        ("if a:\n  b()\n  c()", "if a: ...", 1),
        ("a()\nb()\nc()\nd()", "a()\n...\nd()", 1),
        ("a()\nif x:\n  b()", "a()\nb()", 0),
        ("n = 1\nf(n=1)", "n = 1", 2),
        ("x = {1: 2, 3: 4}; y = {1: 2, **z}", "{1: 2, **z}", 1),
        ("x = {1: 2}; y = {3: 4}", "{1: ...}", 1),
        ("f(k=1); f(j=1)", "f(k=...)", 1),
        ("f(**a); f(**b)", "f(**a)", 1),
        ("x = [1, 2, 3], [2, 1]", "[1, ...]", 1),
        ("x = [1, 2, 3], [2, 1]", "[..., 2, ..., 1]", 1),
        ("x = [2, 1]", "[1, ..., 2]", 0),
        ("class K(A, B): pass", "class K(A, ...): ...", 1),
        ("with a, b, c: pass\nwith b, a: pass", "with a, ...: ...", 1),
        ("with a as n: pass\nwith a: pass", "with ... as n: ...", 1),
        ("try: a()\nfinally: b(); c()", "try: ...\nfinally: ...", 1),
        ("if a: b()\nelse: c(); d()", "if a: ...\nelse: ...", 1),
        ("@d\ndef f() -> int: pass", "def f() -> str: ...", 0),
        ("x = a + 1", "...", 4),
        ("n = 1\nf()", "...\nf()", 2),
        ("@a\ndef f(): return a", "@a", 1),
        ("x = f'{a:{b}}'", "f'{b}'", 0),
        ("f(k=1, j=2)", "  f(k=1, ...)", 1),
        ("@f(k=1, j=2)\ndef g(): pass", " @f(k=1, ...)", 1),
        ("x = {1: f(k=1, j=2)}", "1: f(k=1, ...)", 1),
        ("g(a=1, n=f(k=1, j=2))", "n=f(k=1, ...),", 1),
        ("x = a + f(k=1, j=2)", "a +\nf(k=1, ...)", 1),
        ("x = (1, 2), f(k=1, j=2)", "((1, ...),\n f(k=1, ...))", 1),
        ("a()\nb()", "# first\n  a()\n  b()", 1),
        ("def f():\n  return", "return ...", 0),
        ("async def f():\n  await x", "await x", 1),
    ],
)
def test_what_a_snippet_matches(code, snippet, count):
    assert len(matches(edit("replace", snippet, "0"), code.encode())) == count


@pytest.mark.parametrize(
    ("change", "column"),
    [
        (edit("delete_guard", "f(k=1, ...)"), 4),
        (edit("reroute", "g", "h"), 17),
        (edit("delete", "g()"), 17),
        (edit("unwrap", "if ..."), 1),
        (edit("delete", "1: 2"), 23),
    ],
    ids=lambda value: getattr(value, "kind", ""),
)
def test_each_kind_with_one_snippet_can_say_where_it_matches(change, column):
    assert [place.column for place in matches(change, b"if f(k=1, j=2): g(); {1: 2}\n")] == [column]


@pytest.mark.parametrize(
    ("snippet", "expected"), [("a()\n...\nb()", "c()\nb()\nd()\n"), ("a()\n...", ""), ("c()\n...", "a()\nx()\nb()\n")]
)
def test_a_wildcard_takes_few_statements_in_the_middle_and_all_at_the_end(snippet, expected):
    assert after("a()\nx()\nb()\nc()\nb()\nd()\n", edit("delete", snippet)) == expected


def test_a_handler_is_matched_by_all_that_the_snippet_gives():
    code = "try: a()\nexcept E as e: b()\ntry: a()\nexcept E: c()\n"
    found = [matches(edit("delete", each), code.encode()) for each in ("except E as e", "except E: c()", "except* E")]
    assert [[place.line for place in places] for places in found] == [[2], [4], []]


def test_in_covers_the_heading_and_every_def_but_overloads():
    code = (
        "from typing import overload as ov\nn\n"
        "@ov\ndef f(a=n): ...\n"
        "if x:\n  @d(n)\n  def f(a=n): n\n"
        "else:\n  class f(n): pass\n"
    )
    assert [place.line for place in matches(edit("replace", "n", "0", scope="f"), code.encode())] == [6, 7, 7, 9]


@pytest.mark.parametrize(
    "code",
    [
        "try: pass\nexcept E:\n  def f(): n\n",
        "try: pass\nfinally:\n  def f(): n\n",
        "match a:\n case 1:\n  def f(): n\n",
        "from x import cache as c\nfrom t import overload as o\nfrom y import z\n@o\ndef f(): n\n@c\ndef f(): n\n",
        "from t import overload as o\n@t.overload\ndef f(): n\ndef f(): n\n",
    ],
)
def test_in_finds_a_def_in_any_block(code):
    assert [place.scope for place in matches(edit("replace", "n", "0", scope="f"), code.encode())] == ["f"]


def test_a_match_comes_before_those_that_start_with_it():
    assert after("x = a.b.b\n", edit("replace", "....b", "c", occurrence=1)) == "x = c\n"


def test_text_has_matches_in_any_file_and_a_stub_has_none():
    code = b"def f(): a\n"
    found = [matches(edit("text", "a", "b", file=file), code) for file in ("m.py", "m.txt")]
    assert found == [[(1, 10, 1, 11, "f")], [(1, 10, 1, 11, None)]]
    assert matches(edit("stub", "a", scope="f"), code) == []


def test_occurrence_counts_in_source_order():
    assert after("x = a if a else a\n", edit("replace", "a", "b", occurrence=2)) == "x = a if b else a\n"


def test_no_match_shows_the_nearest_code():
    error = stale(CART, edit("delete_guard", "qty < 0"))
    assert error.missing
    assert error.excerpt == "2 |     if qty <= 0:"
    assert "`qty <= 0`" in error.fix


def test_a_match_outside_the_scope_is_pointed_out():
    assert "`total`" in stale(CART, edit("delete", "return 0", scope="Box")).fix


def test_ambiguity_numbers_the_matches():
    error = stale(CART, edit("delete_guard", "qty <= 0"))
    assert not error.missing
    assert error.excerpt == "1. line 2, in total: if qty <= 0:\n2. line 7, in Box.weight: if qty <= 0: f()"
    assert "`in`" in error.fix
    assert "`occurrence`" in error.fix


@pytest.mark.parametrize(("scope", "close"), [("subtotal", "total"), ("weight", "Box.weight"), ("Bx", "Box")])
def test_an_unknown_scope_names_the_nearest(scope, close):
    error = stale(CART, edit("delete_guard", "qty <= 0", scope=scope))
    assert error.missing
    assert f"`{close}`" in error.fix


def test_what_is_not_there_is_missing():
    assert stale(CART, edit("delete_guard", "qty <= 0", occurrence=3)).missing
    absent = stale(None, edit("delete_guard", "qty <= 0"))
    assert (absent.missing, absent.cause) == (True, "There is no file `m.py`.")


@pytest.mark.parametrize(
    "edits",
    [
        [edit("replace", "a and b and c", "((a and b) and c)")],
        [edit("replace", "'s'", '"s"')],
        [edit("text", "a", "a", occurrence=1)],
        [edit("replace", "b", "z"), edit("replace", "z", "(b)")],
        [edit("text", "b", "z"), edit("text", "z", "b")],
    ],
)
def test_changing_nothing_is_stale(edits):
    error = stale("x = a and b and c, 's'\n", *edits)
    assert "changes nothing" in error.cause
    assert not error.missing


def test_sites_of_later_edits_are_in_the_original_file():
    mutation = mutate("a()\nb()\né = c\n", edit("delete", "b()"), edit("replace", "c", "d"), edit("delete", "a()"))
    assert [(site.line, site.column) for site in mutation.sites] == [(2, 1), (3, 5), (1, 1)]


def test_a_later_edit_sees_an_earlier_one():
    assert after("x = a\n", edit("replace", "a", "f(b)"), edit("replace", "b", "c")) == "x = f(c)\n"


@pytest.mark.parametrize(
    ("bad", "says"),
    [
        (edit("delete_guard", "qty < < 0"), "not Python"),
        (edit("delete_guard", "if qty < 0:"), "only the condition"),
        (edit("delete_guard", "a) + (b"), "not Python"),
        (edit("delete_guard", "# nothing"), "no code"),
        (edit("delete", " "), "empty"),
        (edit("delete", "a\0"), "not Python"),
        (edit("delete", "-" * 50_000 + "a"), "not Python"),
        (edit("replace", "a", ""), "`delete`"),
        (edit("replace", "a", "b +"), "not Python"),
        (edit("replace", "return 1", "'k': 1"), "take the place"),
        (edit("reroute", "f()", "g"), "a name"),
        (edit("reroute", "f", "pkg.:g"), "pkg.mod:Parser"),
        (edit("unwrap", "for x in y"), "with lock"),
        (edit("swap", "a", "@b"), "a statement or an expression"),
        (edit("stub", "return 1", scope="f"), "expression"),
        (edit("stub", "1"), "`in`"),
        (edit("text", "", "a"), "empty"),
        (edit("patch", " "), "empty"),
        (edit("delete", "  a()\nb()"), "indented less than the first"),
        (edit("delete", "  a()\nelse: b()"), "indented less than the first"),
        (edit("delete", "a(("), "was never closed"),
        (edit("delete_guard", "return"), "`return` is not one."),
        (edit("delete_guard", "return\n  " + "a" * 99), f"`return {'a' * 72}…`"),
        (edit("unwrap", "with a: b()\nc()"), "is not one"),
        (edit("revert", " "), "empty"),
        (edit("delete", "k=1, j=2"), "an operand or a handler"),
        (edit("replace", "k=1, j=2", "b"), "`replace.from` takes an expression"),
        (edit("replace", "a", "f(k=1, ...)"), "`replace.to` takes an expression"),
        (edit("replace", "'k': 1", "b"), "take the place"),
        (edit("replace", "a", "@b"), "take the place"),
        (edit("reroute", "f", "pkg:class"), "pkg.mod:Parser"),
        (edit("stub", "f(k=1, ...)", scope="f"), "not Python"),
    ],
)
def test_bad_snippets(bad, says):
    with pytest.raises(BadSnippet) as raised:
        validate(bad)
    assert says in str(raised.value)


@pytest.mark.parametrize(
    ("code", "says"),
    [
        ("x = (\n", "does not parse at line 1"),
        (b"x = 1\n\ny = '\xe9'\n", "cannot be decoded"),
        (b"# coding: nonsense\nx = 1\n", "cannot be decoded"),
        (b"# coding: hex\nx = 1\n", "cannot be decoded"),
        ("x = 1\0\n", "does not parse"),
        ("x = " + "-" * 50_000 + "1\n", "too deeply"),
        ("y = [x, " + " or ".join(["a"] * 20_000) + "]\n", "too deeply"),
        ("y = [x, " + "'a' " * 20_000 + "]\n", "too deeply"),
    ],
    ids=range(8),
)
def test_a_file_that_cannot_be_read_is_named(code, says):
    error = stale(code, edit("delete", "x"))
    assert "m.py" in error.cause
    assert says in error.cause


def test_a_syntax_error_mentions_falsifys_own_python():
    assert f"Python 3.{sys.version_info.minor}" in stale("x = (\n", edit("delete", "x")).fix


def test_python_edits_need_python():
    assert "`text`" in stale("int main() {}\n", edit("delete", "x", file="m.java")).fix


def test_the_compiler_does_not_warn():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert mutate("x = '\\d', 1\n", edit("replace", "1", "'\\q' is 1")).defect is None
    assert caught == []


def test_threads_share_a_file():
    code = "".join(f"def f{n}(): return {n}\n" for n in range(40))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: after(code, edit("replace", str(n), "None")), range(40)))
    assert results == [code.replace(f"return {n}\n", "return None\n") for n in range(40)]


def test_validation_does_not_import_libcst():
    script = (
        "import sys; from falsify.languages import validate; from falsify.model import Edit\n"
        "validate(Edit('delete_guard', ('a',))); validate(Edit('stub', ('a',), scope='f'))\n"
        "print('libcst' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
