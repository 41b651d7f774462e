import pytest
from edit_support import Files, edit

from falsify.languages import reach_markers


def observe(code, edits, argument):
    """What the markers record while `f` runs. The marked code must give what the original gives."""
    events = []
    marked = {
        "__falsify_guard__": lambda site: lambda value: events.append(bool(value)) or bool(value),
        "__falsify_reached__": lambda site: events.append("reached"),
    }
    plain = {}
    text = reach_markers(edits, Files({"m.py": code}))["m.py"]
    exec(text, marked)
    exec(code, plain)
    assert marked["f"](argument) == plain["f"](argument)
    assert marked["f"].__doc__ == plain["f"].__doc__
    assert text.count(b"\n") == code.count("\n")
    return events


@pytest.mark.parametrize(
    ("body", "condition", "fires_on"),
    [
        ("if n: return 1", "n", 1),
        ("if m := n: return m", "m := n", 1),
        ("if[n][0]: return 1", "[n][0]", 1),
        ("return 'a' if n else 'b'", "n", 1),
        ("return [x for x in 'a' if n]", "n", 0),
        ("match 1:\n    case 1 if n: return 1", "n", 0),
        ("try: assert n\n  except AssertionError: return 1", "n", 0),
    ],
)
def test_true_means_that_the_guard_made_a_difference(body, condition, fires_on):
    code, edits = f"def f(n):\n  {body}\n", [edit("delete_guard", condition)]
    assert observe(code, edits, fires_on) == [True]
    assert observe(code, edits, 1 - fires_on) == [False]


@pytest.mark.parametrize(
    ("body", "change"),
    [
        ("return n and str(n)", edit("replace", "str(n)", "0")),
        ("return n and sum(x for x in [1])", edit("replace", "x for x in [1]", "[]")),
        ("return n and dict(k=1)", edit("delete", "k=1")),
        ("return n and [*'ab']", edit("delete", "*'ab'")),
        ("return n and {1: 2}", edit("delete", "1: 2")),
        ("return n and f'{str(n)}'", edit("reroute", "str", "repr")),
        ("if n: a = 1", edit("delete", "a = 1")),
        ("if n: a = 1", edit("replace", "a", "b")),
        ("if n: a = 1", edit("text", "a = 1", "a = 2")),
        ("if n:\n    a = 1\n    b = 2", edit("text", "    a = 1\n    b = 2\n", "    pass\n")),
        ("if n: a = 1 + 1", edit("text", "+ 1", "- 1")),
        ("if n:\n    if abs(2): pass", edit("text", "abs(2)", "0")),
        ("if n:\n    while not 2: pass", edit("delete", "while not 2: ...")),
        ("if n:\n    match 2:\n      case _: pass", edit("delete", "match 2:\n  case _: ...")),
        ("if n: [a, *b] = 'ab'", edit("replace", "b", "c")),
        ("def g(): return 1\n  return n and g()", edit("text", "return 1", "return 2")),
        ("def g():\n    a = 1\n    return a\n  return n and g()", edit("stub", "0", scope="f.g")),
        ("if n:\n    for x in 'ab': pass", edit("delete", "for x in 'ab': ...")),
        ("if n:\n    with memoryview(b''): pass", edit("unwrap", "with ...")),
        ("if n:\n    try: pass\n    finally: pass", edit("unwrap", "try")),
        ("try: 1 / (1 - n)\n  except ZeroDivisionError: pass", edit("delete", "except ZeroDivisionError")),
        ("def g():\n    'doc'\n    return 1\n  return n and g(), g.__doc__", edit("stub", "0", scope="f.g")),
        ("def g(): 'doc'\n  return n and g(), g.__doc__", edit("stub", "0", scope="f.g")),
    ],
)
def test_a_place_is_reached_only_when_it_runs(body, change):
    code = f"def f(n):\n  'doc'\n  {body}\n"
    assert observe(code, [change], 0) == []
    assert set(observe(code, [change], 1)) == {"reached"}


def test_later_edits_are_marked_in_the_original():
    code = "def f(n):\n  if n: return 1\n  if n: return 2\n  return max(n, 3)\n"
    edits = [edit("delete_guard", "n", occurrence=1), edit("delete_guard", "n"), edit("swap", "max", "3")]
    assert observe(code, edits, 0) == [False, False, "reached", "reached"]


def test_a_marker_inside_another():
    code = "def f(n):\n  if max(n, 0): return 1\n"
    edits = [edit("reroute", "max", "min"), edit("text", "return 1", "return 2")]
    assert observe(code, edits, 1) == ["reached", "reached"]


@pytest.mark.parametrize(
    ("code", "change"),
    [
        ("a = 1\n", edit("text", "1", "2", file="m.txt")),
        ("a = 1  # c\n", edit("text", "# c", "# d")),
        ("a: int = 1\n", edit("reroute", "int", "str")),
        ("match a:\n  case 1: pass\n", edit("replace", "1", "2")),
        ("from __future__ import annotations\n", edit("delete", "from __future__ import annotations")),
        ("a = 1\n", edit("delete", "b")),
        ("a = 1\n", edit("text", " ", "  ", occurrence=1)),
        ("def f() -> int: pass\n", edit("reroute", "int", "str")),
        ("for a in b: pass\n", edit("replace", "a", "c")),
        ("def f(a): pass\n", edit("text", "def f(a)", "def f(a=1)")),
        ("for a in b: pass\n", edit("text", "in b", "in c")),
        ("if a:\n  b\nelse:\n  c\n", edit("text", "b\nelse", "d\nelse")),
        ("'doc'\nfrom __future__ import annotations\n", edit("delete", "'doc'")),
        ("a = __falsify_guard__(0)(1)\n", edit("replace", "1", "2")),
    ],
)
def test_it_cannot_always_tell(code, change):
    assert reach_markers([change], Files({change.file: code})) is None


def test_every_changed_file_is_marked_or_none():
    files = Files({"m.py": "a = 1\n", "n.py": "a = 1\n", "m.txt": "1"})
    undone = [edit("replace", "1", "2", file="n.py"), edit("replace", "2", "1", file="n.py")]
    assert reach_markers([edit("replace", "1", "2"), *undone], files).keys() == {"m.py"}
    assert reach_markers([edit("replace", "1", "2"), edit("text", "1", "2", file="m.txt")], files) is None


def test_code_that_an_earlier_edit_wrote_has_no_place_in_the_original():
    files = Files({"m.py": "f(a, c)\n"})
    assert reach_markers([edit("replace", "a", "bb + c"), edit("replace", "bb", "d")], files) is None


def test_a_later_edit_may_come_earlier_in_the_file():
    code = "def f(n):\n  if n: return abs(1)\n  return max(n, 3)\n"
    edits = [edit("replace", "max(n, 3)", "0"), edit("reroute", "abs", "str")]
    assert observe(code, edits, 1) == ["reached"]


def marked(code, *edits):
    return reach_markers(edits, Files({"m.py": code}))["m.py"].decode()


def test_a_def_is_marked_on_a_line_of_its_own():
    code = "a = 1\nclass K:\n  @d\n  def f(): pass\n"
    assert marked(code, edit("delete", "def f(): ...")) == code.replace("@d", "__falsify_reached__(0)\n  @d")


def test_a_yield_as_a_condition_keeps_its_parentheses():
    assert "__falsify_guard__(0)((yield))" in marked("def f():\n  if (yield): pass\n", edit("delete_guard", "(yield)"))


def test_a_slice_is_marked_by_its_subscript():
    assert (
        marked("x = a[1:2, b]\n", edit("replace", "(..., b)", "0")) == "x = (__falsify_reached__(0) or (a[1:2, b]))\n"
    )


def test_a_later_edit_is_marked_on_its_own_node():
    code = "x = a.b.c + 1\n"
    found = marked(code, edit("replace", "1", "2"), edit("replace", "a.b", "d"))
    assert found == "x = (__falsify_reached__(0) or (a.b)).c + (__falsify_reached__(0) or (1))\n"


def test_nothing_can_be_told_after_an_edit_that_breaks_the_syntax():
    assert reach_markers([edit("text", "(", "["), edit("text", ")", "]")], Files({"m.py": "f(a)\n"})) is None


def test_a_statement_is_known_again_after_its_end_has_changed():
    assert marked("x = 1\n", edit("replace", "1", "2"), edit("delete", "x = 2")).startswith("__falsify_reached__(0); x")


def test_a_reverted_function_is_marked_where_it_is_entered():
    files = Files({"m.py": "def f(): return 2\n"}, {"m.py": "def f(): return 1\n"})
    assert reach_markers([edit("revert", "HEAD", scope="f")], files) == {
        "m.py": b"def f(): __falsify_reached__(0); return 2\n"
    }
