import pytest
from edit_support import Files, edit, mutate, stale

from falsify.edits import resolve

UNBOUND = [
    ("def f(a): return min(a)\n", edit("reroute", "min", "least"), "least"),
    ("def f():\n  n = 1\n  return n\n", edit("delete", "n = 1"), "n"),
    ("def f():\n  if (n := 1): pass\n  return n\n", edit("delete_guard", "n := 1"), "n"),
    ("def f():\n  n = 0\n  n += 1\n", edit("delete", "n = 0"), "n"),
    ("def f():\n  n: int = 0\n  return n\n", edit("replace", "n: int = 0", "n: int"), "n"),
    ("def f():\n  n = 0\n  return lambda: [n for _ in 'a']\n", edit("delete", "n = 0"), "n"),
    ("def f(a):\n  with a as n: return n\n", edit("unwrap", "with a"), "n"),
    ("import os\ndef f(): return os\n", edit("delete", "import os"), "os"),
    ("def f():\n  global n\n  n = 1\ndef g(): return n\n", edit("stub", "0", scope="f"), "n"),
    ("def f(): pass\ndef g(): f()\n", edit("text", "def f", "def h"), "f"),
    ("class K:\n  n = 1\n  def f(s): return 0\n", edit("replace", "0", "n"), "n"),
    ("class K:\n  def f(s): pass\n  g = f\n", edit("text", "def f", "def h"), "f"),
    ("def f(n): return n\ndef g(): return 0\n", edit("replace", "0", "n"), "n"),
]

SOUND = [
    ("n = 0\ndef f():\n  n = 1\n  return n\n", edit("delete", "n = 1")),
    ("def f(a):\n  n = 1\n  if a: n = 2\n  return n\n", edit("delete", "n = 1")),
    ("def f(): return _('a')\ndef g(): return 0\n", edit("replace", "0", "_('b')")),
    ("from x import *\ndef f(): return 0\n", edit("replace", "0", "n")),
    ("globals().update(n=1)\ndef f(): return 0\n", edit("replace", "0", "n")),
    ("from x import T\ndef f():\n  n: T = 1\n", edit("delete", "from x import T")),
    ("from __future__ import annotations\nimport t\ndef f(a: t.T) -> t.T: pass\n", edit("delete", "import t")),
    ("n = 1\ntry: n\nexcept NameError: pass\n", edit("delete", "n = 1")),
    ("def f(): return 0\n", edit("replace", "0", "__file__, [n for n in 'a'], lambda *a, k: (a, k)")),
    ("def f(a):\n  [(n := x) for x in a]\n  return 0\n", edit("replace", "0", "n")),
    ("def f(a):\n  match a:\n    case {1: [*n], **r}: return 0\n", edit("replace", "0", "n, r")),
    ("def f():\n  n = 0\n  def g():\n    nonlocal n\n    n += 1\n", edit("replace", "1", "2")),
    ("from .sub import a\ndef f(): return 0\n", edit("replace", "0", "sub", file="p/__init__.py")),
    ("print 'a'\n", edit("text", "'a'", "'b'")),
    ("a b\n", edit("text", "b", "(", file="m.txt")),
]


@pytest.mark.parametrize(("code", "change", "name"), UNBOUND)
def test_an_unbound_name_is_a_defect(code, change, name):
    assert f"leaves `{name}` unbound" in mutate(code, change).defect


@pytest.mark.parametrize(("code", "change"), SOUND)
def test_a_true_mutant_has_no_defect(code, change):
    assert mutate(code, change).defect is None


@pytest.mark.parametrize(
    ("code", "change"),
    [
        ("def f():\n  return 0\n", edit("replace", "return 0", "continue")),
        ("def f(g):\n  g(a=1, b=2)\n", edit("replace", "b=2", "a=2")),
        ("def f():\n  n = 1\n", edit("replace", "n", "1")),
        ("def f():\n  n = 1\n  def g():\n    nonlocal n\n", edit("delete", "n = 1")),
        ("def f():\n  return 0\n", edit("text", "0", "(")),
        ("class K:\n  def f(): pass\n  def g(): pass\n", edit("text", "  def f", "   def f")),
        ("def f(): return 0\nn = 1\n", edit("text", "0\n", "0")),
        ("# coding: utf-8\nn = 1\n", edit("text", "n = 1", "n = 1\0")),
    ],
)
def test_not_compiling_is_a_defect(code, change):
    assert "does not compile" in mutate(code, change).defect


def test_a_tree_edit_cannot_follow_one_that_breaks_the_syntax():
    assert "earlier edit" in stale("f(a)\n", edit("text", ")", ""), edit("delete", "a")).cause


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (edit("delete", "import a"), True),
        (edit("text", "import b", "import c"), True),
        (edit("replace", "return 1", "import c"), True),
        (edit("replace", "1", "2"), False),
    ],
)
def test_changes_to_imports_are_noticed(change, expected):
    assert mutate("import a\ndef f():\n  import b\n  return 1\n", change).changes_imports == expected


def test_a_defect_in_any_file_counts():
    edits = [edit("replace", "1", "2", file="a.py"), edit("replace", "1", "gone", file="b.py")]
    assert "`b.py:1`" in resolve(edits, Files({"a.py": "n = 1\n", "b.py": "n = 1\n"})).defect


def test_a_match_that_cannot_be_written_is_not_hidden_by_a_later_one():
    code = "def f(): n = 0\ndef g(): return n\n"
    assert "does not compile" in mutate(code, edit("replace", "n", "1", occurrence="all")).defect
