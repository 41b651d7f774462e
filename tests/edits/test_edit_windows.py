"""An edit is checked within the smallest part of its file that can be parsed alone."""

import libcst
import pytest
from edit_support import after, edit

from falsify.languages.python import windows
from falsify.languages.source import load


@pytest.mark.parametrize(
    ("code", "narrowest"),
    [
        ("def f(): X\nb = 2\n", "def f(): X\n"),
        ("a = 1\n@d\ndef f():\n  X  # c\nb = 2\n", "@d\ndef f():\n  X  # c\n"),
        ("a = 1\nb = X  # c\n", "b = X  # c\n"),
        ("@d\nclass K(A):\n  a = 1\n  def f(): X\n", "  def f(): X\n"),
        ("class K:\n  a = 1\n  class L:\n    b = X\n    c = 1\n", "  class L:\n    b = X\n    c = 1\n"),
        ("a = 1\nclass K: b = X\n", "class K: b = X\n"),
        ("a = 1\nif a: X\n", None),
        ("a = 1; b = X\nc = 1\n", None),
        ("a = X; b = 1\nc = 1\n", None),
        ("a = 1; \\\nb = X\n", None),
        ("# X\na = 1\n", None),
    ],
)
def test_the_narrowest_window(code, narrowest):
    at = code.index("X")
    window = windows.around(load("m.py", code.encode()), at, at + 1)[-1]
    assert code[window.start : window.end] == (narrowest or code)
    assert window.source.text[at - window.shift] == "X"
    assert window.source.line_at(at - window.shift) == code.count("\n", 0, at) + 1


CODE = """\
class K(A, B):
    @d
    def f(self, n):
        if n:
            return g(n, k=1)
        n += 1
"""


@pytest.mark.parametrize(
    ("change", "fragment"),
    [
        (edit("delete_guard", "n"), "if n:\n            return g(n, k=1)"),
        (edit("delete", "n += 1"), "n += 1"),
        (edit("delete", "@d"), "@d\n    def f(self, n):\n        pass"),
        (edit("delete", "B"), "class K(A, B):\n    pass"),
        (edit("replace", "k=1", "j=2"), "(\ng(n, k=1)\n)"),
        (edit("reroute", "g", "h"), "(\nh\n)"),
    ],
)
def test_libcst_makes_each_edit_and_gets_only_a_fragment(monkeypatch, change, fragment):
    parsed, parse = [], libcst.parse_module
    monkeypatch.setattr(libcst, "parse_module", lambda code, config: parsed.append(code) or parse(code, config))
    assert after(CODE, change) != CODE
    assert parsed[0].removeprefix("if _:\n    pass\n").removeprefix("if _:\n").strip() == fragment
