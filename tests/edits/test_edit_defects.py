import sys

import pytest
from edit_support import Files, edit, mutate, stale

from falsify.languages import resolve
from falsify.languages.python import defects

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
    ("n = 1\ndef f():\n  n = 0\n  del n\n", edit("delete", "n = 0"), "n"),
    ("def f():\n  [n for n in 'a']\n  return 0\n", edit("replace", "0", "n"), "n"),
    ("def f(): return [n for n in 'a']\n", edit("replace", "'a'", "n"), "n"),
    ("def f(n, m=0): pass\n", edit("replace", "0", "n"), "n"),
    ("def f():\n  [(n := x) for x in 'a']\ndef g(): return 0\n", edit("replace", "0", "n"), "n"),
    ("n = 0\ndef f():\n  global n\n  n += 1\n", edit("delete", "global n"), "n"),
    ("def f():\n  n = 0\n  def g():\n    global n\n    return 1\n", edit("replace", "1", "n"), "n"),
    ("def f():\n  global n\n  return 0\n", edit("replace", "0", "n"), "n"),
    ("def f():\n  n += 1\ndef g():\n  n = 0\n  n += 2\n", edit("delete", "n = 0"), "n"),
    ("if x: a = 0\n", edit("replace", "0", "n"), "n"),
    ("try: a = 0\nexcept KeyError: pass\n", edit("replace", "0", "n"), "n"),
    ("from .sub import a\ndef f(): return 0\n", edit("replace", "0", "sub"), "sub"),
    *(
        (f"import builtins\n{harmless}\ndef f(): return 0\n", edit("replace", "0", "n"), "n")
        for harmless in ("builtins.n", "f.n = 1", "vars(f)", "def g(): locals()", "setattr(f, 'n', 1)", "setattr()")
    ),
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
    ("from .a.b import c\nn = 1\nx = 0\n", edit("replace", "0", "a, b, n, min", file="p/q/__init__.py")),
    ("import os.path\nx = 0\n", edit("replace", "0", "os, min, exit, WindowsError, ExceptionGroup")),
    ("def f():\n  try: pass\n  except E as n: return 0\n", edit("replace", "0", "n")),
    ("def f(a):\n  match a:\n    case [n]: return 0\n", edit("replace", "0", "n")),
    ("class K:\n  n = 1\n  a = [x for x in 'a']\n", edit("replace", "'a'", "[n]")),
    ("def f():\n  def g():\n    nonlocal n\n    n = 1\n  n = 0\n  n: int\n  return n\n", edit("delete", "n = 0")),
    ("def f():\n  n: int = 0\n", edit("replace", "n: int = 0", "n: int")),
    ("import t\nif t.TYPE_CHECKING: a = 0\n", edit("replace", "0", "n")),
    ("try: a = 0\nexcept (KeyError, UnboundLocalError): pass\n", edit("replace", "0", "n")),
    ("from x import *\nimport y\ny.z()\na = 0\n", edit("replace", "0", "n")),
    *(
        (f"{binding}\nprint()\ndef f(): return 0\n", edit("replace", "0", "n"))
        for binding in (
            "builtins.n = 1",
            "@enum.global_enum\nclass E: pass",
            "Enum._convert_()",
            "locals().update(n=1)",
            "class K: vars().update(n=1)",
            "exec('n = 1')",
            "setattr(builtins, 'n', 1)",
            "setattr(sys.modules[__name__], 'n', 1)",
        )
    ),
    ("return\nn = 1\n", edit("text", "n = 1", "n = 2\nbreak")),
    ("def f(): return 0\n", edit("text", "0", "gone", file="m.txt")),
    ("from __future__ import annotations\ndef f(a: 1): pass\n", edit("replace", "1", "int")),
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
        ("from __future__ import annotations\ndef f(a: 1): pass\n", edit("replace", "1", "(n := 1)")),
        ("# coding: utf-8\nn = 1\n", edit("text", "n = 1", "n = 1\0")),
    ],
)
def test_not_compiling_is_a_defect(code, change):
    assert "does not compile" in mutate(code, change).defect


def test_a_tree_edit_cannot_follow_one_that_breaks_the_syntax():
    assert "earlier edit" in stale("f(a)\n", edit("text", ")", ""), edit("delete", "a")).cause
    assert "earlier edit" in stale("def f(a): 1\n", edit("text", ")", ""), edit("text", "1", "2", scope="f")).cause


def test_a_defect_in_any_file_counts():
    edits = [edit("replace", "1", "2", file="a.py"), edit("replace", "1", "gone", file="b.py")]
    assert "`b.py:1`" in resolve(edits, Files({"a.py": "n = 1\n", "b.py": "n = 1\n"})).defect


def test_a_match_that_cannot_be_written_is_not_hidden_by_a_later_one():
    code = "def f(): n = 0\ndef g(): return n\n"
    assert "does not compile" in mutate(code, edit("replace", "n", "1", occurrence="all")).defect


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (edit("replace", "return 0", "break"), "'break' outside loop (`m.py:3`)"),
        (edit("replace", "0", "n"), "`m.py:3` reads it"),
        (edit("delete", "a = 1"), "`m.py:3` reads it"),
    ],
)
def test_a_defect_says_where_it_is(change, says):
    assert says in mutate("def f():\n  a = 1\n  return 0\n  a += 2\n", change).defect


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs type parameters")
def test_type_parameters_are_bound_and_aliases_are_not_read():
    code = "def f[T](a): return 0\ntype A = 1\n"
    assert mutate(code, edit("replace", "0", "T"), edit("replace", "1", "Later")).defect is None


def test_a_clean_edit_compiles_only_the_def_that_it_is_in(monkeypatch):
    compiled = []
    monkeypatch.setattr(defects, "compile", lambda code, *_, **__: compiled.append(code), raising=False)
    mutate("import a\nclass K:\n  def f(): return 1\n  def g(): pass\n", edit("replace", "1", "min(a)"))
    assert compiled == ["class K:\n\n  def f(): return min(a)\n"]


def test_an_edit_may_spoil_the_declared_encoding():
    change = edit("text", "n = 1  #", "# coding: nonsense\nn = 1  #")
    assert "does not compile" in resolve([change], Files({"m.py": "n = 1  # one\n"})).defect
