import pytest
from edit_support import after, edit, mutate, stale

from falsify.languages import guards

CASES = {
    "if": ("if c:  # why\n    x()\ny()\n", "y()\n"),
    "comments around": ("# above\nif (c):\n    x()\n\n# below\ny()\n", "# above\n\n# below\ny()\n"),
    "emptied block": ("def f():\n    if c:\n        x()\n", "def f():\n    pass\n"),
    "else takes over": ("if c:\n    x()\nelse:\n    # kept\n    y()\n    z()\n", "# kept\ny()\nz()\n"),
    "elif takes over": ("if c:\n    x()\nelif d:\n    y()\nelse:\n    z()\n", "if d:\n    y()\nelse:\n    z()\n"),
    "middle elif": ("if a: w()\nelif c: x()\nelif d: y()\n", "if a: w()\nelif d: y()\n"),
    "elif before else": ("if a: w()\nelif c: x()\nelse: y()\n", "if a: w()\nelse: y()\n"),
    "last elif": ("if a:\n    w()\nelif c:\n    x()\ny()\n", "if a:\n    w()\ny()\n"),
    "if in else": ("if a:\n    w()\nelse:\n    if c:\n        x()\n", "if a:\n    w()\nelse:\n    pass\n"),
    "one-line else": ("if c: x()\nelse: y(); z()\n", "y(); z()\n"),
    "tabs": ("def f():\n\tif c:\n\t\tx()\n\telse:\n\t\tif d:\n\t\t\ty()\n", "def f():\n\tif d:\n\t\ty()\n"),
    "form feed": ("\fdef f():\n\f  if c:\n    x()\n  else:\n    y()\n    z()\n", "\fdef f():\n\f  y()\n  z()\n"),
    "no final newline": ("if c:\n    x()\nelse:\n    y()", "y()"),
    "crlf": ("if c:\r\n    x()\r\nelse:\r\n    y()\r\n    z()\r\n", "y()\r\nz()\r\n"),
    "strings stay": ('if c:\n    x()\nelse:\n    y("""a\n    b""")\n', 'y("""a\n    b""")\n'),
    "space before colon": (
        "if c:\n  x()\nelif d:\n  try: y()\n  except E : z()\n  except F: z()\n",
        "if d:\n  try: y()\n  except E : z()\n  except F: z()\n",
    ),
    "no new docstring": ("def f():\n    if c: x()\n    'note'\n", "def f():\n    pass\n    'note'\n"),
    "assert": ("assert c, 'no'\nx()\n", "x()\n"),
    "assert among semicolons": ("x(); assert c; y()\n", "x(); y()\n"),
    "conditional": ("n = 'é' + (a if c else b)\n", "n = 'é' + (b)\n"),
    "conditional after keyword": ("def f(): return'a' if c else b\n", "def f(): return(b)\n"),
    "conditional in f-string": ("s = f'{a if c else b}!'\n", "s = f'{b}!'\n"),
    "filter": ("[x for x in y if c if d]\n", "[x for x in y if d]\n"),
    "inner filter": ("f(x for y in z for x in y if c)\n", "f(x for y in z for x in y)\n"),
    "third filter": ("[x for z in w for y in z for x in y if c]\n", "[x for z in w for y in z for x in y]\n"),
    "spaces before colons": (
        "if c: x()\nelse:\n  try: y()\n  except E : z()\n  try: y()\n  except E  : z()\n",
        "try: y()\nexcept E : z()\ntry: y()\nexcept E  : z()\n",
    ),
    "mixed endings": ("if c: x()\nelif d:\n  y()\r\n  z()\n", "if d:\n  y()\r\n  z()\n"),
    "dict filter": ("{k: v for k, v in y if (c)}\n", "{k: v for k, v in y}\n"),
    "case": ("match v:\n case 0: w()\n case (1) if (c): x()\n", "match v:\n case 0: w()\n case (1): x()\n"),
    "case that is not last": ("match v:\n case 1 if c: x()\n case _: y()\n", "match v:\n case 1: x()\n case _: y()\n"),
    "last capture": ("match v:\n case n if c: x()\n", "match v:\n case n: x()\n"),
    "capture among alternatives": (
        "match v:\n case (1 | _) as n if c: x()\n case 2: y()\n",
        "match v:\n case (1 | _) as n if True: x()\n case 2: y()\n",
    ),
    "alternatives": ("match v:\n case 1 | 2 if c: x()\n case _: y()\n", "match v:\n case 1 | 2: x()\n case _: y()\n"),
    "indented elif": (
        "def f():\n  if a: w()\n  elif c:\n      x()\n  else:\n    y()\n",
        "def f():\n  if a: w()\n  else:\n    y()\n",
    ),
    "capture that is not last": (
        "match v:\n case n if c: x()\n case _: y()\n",
        "match v:\n case n if True: x()\n case _: y()\n",
    ),
}


@pytest.mark.parametrize(("code", "expected"), CASES.values(), ids=CASES)
def test_the_guard_goes(code, expected):
    assert after(code, edit("delete_guard", "c")) == expected


@pytest.mark.parametrize("code", ["while c: x()\n", "x = c\n", "if c and d: x()\n", "# if c: x()\n'if c: x()'\n"])
def test_only_whole_conditions_are_searched(code):
    assert stale(code, edit("delete_guard", "c")).missing


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("def f():\n  if c: x()\n  if c: y()\n", "def f():\n  pass\n"),
        ("if c:\n  if c: x()\nelse:\n  if c: y()\n  z()\n", "z()\n"),
        ("def f(): assert c\nclass K:\n  def g(): assert c\n", "def f(): pass\nclass K:\n  def g(): pass\n"),
        ("class K:\n  def g(): assert c\n  assert c\n", "class K:\n  def g(): pass\n"),
    ],
)
def test_every_occurrence(code, expected):
    assert after(code, edit("delete_guard", "c", occurrence="all")) == expected


@pytest.mark.parametrize(
    ("code", "line"),
    [
        ("x()\n# why\nif c:\n    y()\n", 3),
        ("if a:\n    x()\nelif c:\n    y()\nelse:\n    z()\n", 3),
        ("[\n    x\n    for x in y\n    if c\n]\n", 4),
    ],
)
def test_the_site_is_on_the_guards_line(code, line):
    assert mutate(code, edit("delete_guard", "c")).sites[0].line == line


def test_a_case_without_a_guard_is_not_listed():
    assert [guard.condition for guard in guards("m.py", b"match v:\n case 1: x()\n case 2 if c: y()\n")] == ["c"]


def test_guards_are_listed_in_source_order():
    code = b"def f():\n    assert a\n    return [x for x in y if (n := x)] if b else 0\nif  c>1: f()\n"
    found = [(guard.condition, guard.place.line, guard.place.scope) for guard in guards("m.py", code)]
    assert found == [("a", 2, "f"), ("(n := x)", 3, "f"), ("b", 3, "f"), ("c > 1", 4, None)]
