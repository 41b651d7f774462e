"""An edit that cannot be made says why, and shows the code in question."""

import pytest
from edit_support import edit, stale

CODE = "def f(total):\n    totals = 1\n    with locks:\n        if total > 10: total += 1\n"


@pytest.mark.parametrize(
    ("change", "cause", "nearest"),
    [
        (edit("delete_guard", "total"), "No guard's condition in `m.py` matches `total`", "`total > 10`"),
        (edit("reroute", "totals", "b"), "No use of a name in `m.py` matches `totals`", "`total`"),
        (edit("unwrap", "with lock"), "No `with`, `if` or `try` in", "`with locks:`"),
        (edit("unwrap", "if totals"), "No `with`, `if` or `try` in", "`if total > 10: total += 1`"),
        (edit("delete", "totals = 2"), "No code that can be deleted in", "`totals = 1`"),
        (edit("text", "totals = 2\nwith locks", "", scope="f"), "is not in `f` in", "`totals = 1 with locks:`"),
    ],
)
def test_the_nearest_code_is_of_the_kind_that_the_edit_takes(change, cause, nearest):
    error = stale(CODE, change)
    assert cause in error.cause
    assert nearest in error.fix


@pytest.mark.parametrize(
    ("code", "change"),
    [
        ("\nn = a\n", edit("replace", "a", "return")),
        ("\nf(a)\n", edit("replace", "a", "return")),
        ("\nn = [a]\n", edit("replace", "a", "k=1, j=2")),
        ("\nf(a)(b)\n", edit("replace", "f(a)", "k=1, j=2")),
    ],
)
def test_code_of_another_kind_cannot_stand_there(code, change):
    error = stale(code, change)
    assert "is not the kind of code that can stand where" in error.cause
    assert error.excerpt == f"2 | {code.strip()}"


def test_code_that_would_be_read_as_something_else():
    error = stale("match v:\n case 1: pass\n", edit("replace", "1", "n"))
    assert error.cause == "This `replace` cannot be made in `m.py`: the result would not mean what the edit says."
    assert ("`text` edit" in error.fix, error.excerpt) == (True, "2 |  case 1: pass")


def test_code_that_no_longer_parses_goes_on_only_where_it_will_be_reported():
    assert "does not parse" in stale("n = 1\n", edit("replace", "n", "1", file="m.pyi")).cause


def test_an_overlap_shows_its_line():
    assert stale("\nf(a)\n", edit("swap", "f(a)", "a")).excerpt == "2 | f(a)"


def test_text_that_is_its_own_replacement():
    assert "`from` and `to` are the same" in stale("a\n", edit("text", "a", "a")).cause


def test_text_that_is_all_space_is_spelt_out():
    assert "`'\\t'`" in stale("a\n", edit("text", "\t", " ")).cause


def test_ambiguous_text_is_listed_by_where_it_starts():
    error = stale("a\nb\na\nb\n", edit("text", "a\n", "", file="m.txt"))
    assert (error.cause, error.excerpt) == ("`a` matches 2 times in `m.txt`.", "1. line 1: a\n2. line 3: a")


def test_defs_that_share_a_name_are_not_sent_back_to_in():
    error = stale("def f(): a()\ndef f(): b()\n", edit("stub", "0", scope="f"))
    assert (error.cause.startswith("`def f` matches 2 times"), "`in`" in error.fix) == (True, False)


@pytest.mark.parametrize(
    ("code", "change"),
    [
        ("def f(): return 0\n", edit("stub", "0", scope="f")),
        ("a(); a()\n", edit("swap", "a()", "a()", occurrence=3)),
        ("f(a)\n", edit("reroute", "f", "f")),
        ("def f(): pass\n", edit("delete", "pass")),
    ],
)
def test_a_refusal_names_its_file(code, change):
    assert "`m.py`" in stale(code, change).cause


TWO = "def f(): a; a\ndef g(): a\na\n"


@pytest.mark.parametrize(
    ("code", "change", "fix"),
    [
        (TWO, edit("delete", "a"), 'such as `in = "g"`, pick one with `occurrence` (1 to 4)'),
        (TWO, edit("delete", "a", scope="f"), "`in` cannot tell them apart, so pick one"),
        ("def f():\n  a\n  def g(): a; a\n", edit("delete", "a", scope="f"), "`in` cannot tell"),
        (TWO, edit("text", "; a", "", file="m.txt", occurrence=2), "Remove `occurrence`."),
        (TWO, edit("delete", "a", occurrence=5), "from 1 to 4"),
        (TWO, edit("text", "a", "", file="m.txt"), "Pick one"),
        ("a a\n", edit("text", "a", ""), "so pick one"),
        ("def f(): pass\na\n", edit("delete", "a", scope="f"), "outside any def: remove `in`"),
        ("n = a\n", edit("delete", "a"), "That code is there, but not in a place"),
        ("n = f( 'a' )\n", edit("delete", 'f("a")'), "The nearest is `f( 'a' )`"),
        ("n = 1\n", edit("delete", "zzzzzz"), "Nothing there is like it"),
        ("n = f'hello{a}'\n", edit("replace", "'hello'", "0"), "The nearest is `f'hello{a}'`"),
        ("f(size=1)\n", edit("replace", "size=2", "0"), "The nearest is `size=1`"),
        ("try: a\nexcept KeyErr:  # c\n  b\n", edit("delete", "except KeyError"), "The nearest is `except KeyErr:`"),
        ("def f(): pass\n", edit("stub", "0", scope="zzzzzz"), "a dotted path"),
        ("class Crate:\n def f(): pass\ndef Bx(): pass\n", edit("stub", "0", scope="A.Bx.f"), "`Crate.f`"),
        ("n = 1\n", edit("replace", "1", "(1)"), "Make it change"),
    ],
)
def test_the_fix_suits_the_case(code, change, fix):
    error = stale(code, change)
    assert fix in error.fix
    assert f"`{change.file}`" in error.cause


def test_a_match_in_another_def_is_shown():
    error = stale("def f(): pass\ndef g():\n  a(1,\n    2)\n", edit("delete", "a(1, 2)", scope="f"))
    assert error.cause == "No code that can be deleted in `f` in `m.py` matches `a(1, 2)`."
    assert (error.missing, error.excerpt) == (True, "3 |   a(1,\n4 |     2)")


def test_long_lists_and_long_code_are_cut():
    lines = stale("a\n" * 25, edit("delete", "a")).excerpt.split("\n")
    assert lines[19:] == ["20. line 20: a", "and 5 more"]
    code = "\n" * 7 + "def f(): pass\nif x:\n" + "  a\n" * 9
    lines = stale(code, edit("delete", "if x: ...", scope="f")).excerpt.split("\n")
    assert (lines[0], len(lines)) == (" 9 | if x:", 6)


def test_a_syntax_error_is_shown():
    error = stale("a\nb c\n", edit("delete", "a"))
    assert (error.cause, error.excerpt) == ("`m.py` does not parse at line 2: invalid syntax.", "2 | b c")
