import asyncio
import os.path
import sys

import pytest
from edit_support import Files, after, edit, stale

from falsify.languages import Stale, resolve

REPLACE = [
    ("n = max(a, b) * q\n", "max(a, b)", "a + b", "n = (a + b) * q\n"),
    ("n = a * q  # c\n", "a", " b  # other\n", "n = b * q  # c\n"),
    ("n = a\n", "a", "b +\nc", "n = (b +\nc)\n"),
    ("n = a.real\n", "a", "1", "n = (1).real\n"),
    ("f(a)\n", "a", "b, c", "f((b, c))\n"),
    ("f(a)\n", "a", "*b", "f(*b)\n"),
    ("f(a)\n", "a", "key=a", "f(key=a)\n"),
    ("f(x for x in y)\n", "x for x in y", "y", "f(y)\n"),
    ("f(x for x in y)\n", "x for x in y", "1, 2", "f((1, 2))\n"),
    ("f(y, 1)\n", "y", "x for x in y", "f((x for x in y), 1)\n"),
    ("f(a, key=1)\n", "key=1", "key=2, more=3", "f(a, key=2, more=3)\n"),
    ("f(a, key=1)\n", "key=1", "1", "f(a, 1)\n"),
    ("d = {'a': 1, ('b'): (2), **c}\n", '"b": 2', "'z': 0", "d = {'a': 1, 'z': 0, **c}\n"),
    ("d = {'a': 1, **c}\n", "**c", "**e", "d = {'a': 1, **e}\n"),
    ("@a\ndef f(): pass\n", "@a", "@b(1)", "@b(1)\ndef f(): pass\n"),
    ("def f():\n  a()\n  b()\n  c()\n", "a()\nb()", "if x:\n    b()", "def f():\n  if x:\n      b()\n  c()\n"),
    ("def f():\n  a()\n", "a()", "    s = '''x\n    y'''\n    g(s)\n", "def f():\n  s = '''x\n    y'''\n  g(s)\n"),
    ("def f():\n  a()\n", "a()", "return", "def f():\n  return\n"),
    ("if x: a = 1\n", "a = 1", "b()\nc()", "if x:\n    b()\n    c()\n"),
    ("a = 1; b = 2; c = 3\n", "b = 2", "if x: y()", "a = 1\nif x: y()\nc = 3\n"),
    ("a = 1; b = 2\n", "a = 1", "a = 0  # zero", "a = 0  # zero\nb = 2\n"),
    ("if a: x()\nelif b: y()\n", "if b: ...", "if c: z()", "if a: x()\nelif c: z()\n"),
    ("if a: x()\nelif b: y()\n", "if b: ...", "z()", "if a: x()\nelse:\n    z()\n"),
    ("s = f'a {a}'\n", "a", "{1}", "s = f'a {({1})}'\n"),
    ("class K(A): pass\n", "A", "B, m=M", "class K(B, m=M): pass\n"),
    ("class K(A, m=M): pass\n", "m=M", "m=N, n=1,", "class K(A, m=N, n=1): pass\n"),
    ("d = {'a':1,'b':(2),'c':3}\n", "'a': 1", "'z': 0", "d = {'z': 0,'b':(2),'c':3}\n"),
    ("d = {'a':1,'b':(2),'c':3}\n", "'b': 2", "'z': 0", "d = {'a':1,'z': 0,'c':3}\n"),
    ("d = ({'a':1,**(c)})\n", "**c", "'z': 0", "d = ({'a':1,'z': 0})\n"),
    ("d = {'a': 1 , 'b': 2 }\n", "'a': 1", "'z': 0", "d = {'z': 0 , 'b': 2 }\n"),
    ("d = {'a': 1, 'b': 2}\n", "1", "3", "d = {'a': 3, 'b': 2}\n"),
    ("d = {'a': 1, 'b': 2}\n", "{'a': 1, ...}", "{}", "d = {}\n"),
    ("@a\ndef f(): pass\n", "@a", "@b", "@b\ndef f(): pass\n"),
    ("n = 1\n", "n = 1", "a +\nb", "(a +\nb\n)\n"),
    ("a()\n", "a()", "b()  # new", "b()\n"),
    ("f(1)\n", "f(...)", "...", "...\n"),
    ("f(1)\n", "f(...)", "g('...')", "g('...')\n"),
    ("def f():\n  'doc'\n", "'doc'", "'new'\na()", "def f():\n  'new'\n  a()\n"),
    ("match v:\n  case 1: a()\n", "a()", "b()\nc()", "match v:\n  case 1:\n      b()\n      c()\n"),
    ("if a: x()\nelif b: y()\n", "if b: ...", "z()\nw()", "if a: x()\nelse:\n    z()\n    w()\n"),
    (
        "def f():\n  if a: x()\n  elif b: y()\n",
        "if b: ...",
        "if c:\n  z()",
        "def f():\n  if a: x()\n  elif c:\n    z()\n",
    ),
    ("d = {'a': 1  # one, two\n  , 'b': 2}\n", "'b': 2", "'z': 0", "d = {'a': 1  # one, two\n  , 'z': 0}\n"),
    ("x[..., 0]\n", "x[..., 0]", "x[..., 1]", "x[..., 1]\n"),
]

DELETE = [
    ("a()\nb()\nc()\n", "a()\nb()", "c()\n"),
    ("a(); b()  # c\n", "b()", "a()  # c\n"),
    ("if x: a()\n", "a()", "if x: pass\n"),
    ("class K:\n    n = 1\n", "n = 1", "class K:\n    pass\n"),
    ("n = 1\n'note'\n", "n = 1", "pass\n'note'\n"),
    ("@a\ndef f(): pass\nb()\n", "def f(): ...", "b()\n"),
    ("@a\n@(\n  b\n)  # c\n# d\ndef f(): pass\n", "@b", "@a\n# d\ndef f(): pass\n"),
    ("class K:\n  @a(1)\n  @b\n  async def f(): pass\n", "@a(...)", "class K:\n  @b\n  async def f(): pass\n"),
    ("@a\n\n# d\n@b\ndef f(): pass\n", "@a", "\n# d\n@b\ndef f(): pass\n"),
    ("@a('''\n# b''')\ndef f(): pass\n", "@a(...)", "def f(): pass\n"),
    ("class K(A, B[1:], C): pass\n", "A", "class K(B[1:], C): pass\n"),
    ("(a +\nb)\nc()\n", "a +\nb", "c()\n"),
    ("f(k=1, j=2)\ng()\n", "f(k=1, ...)", "g()\n"),
    ("a(); b()\n", "a()", "b()\n"),
    ("a(); b(); c(); d()\n", "c()", "a(); b(); d()\n"),
    ("if x:\n  a()\n  'note'\n", "a()", "if x:\n  'note'\n"),
    ("def f():\n  'doc'\n  'note'\n", "'doc'", "def f():\n  pass\n  'note'\n"),
    ("f(a, b,\n)\n", "b", "f(a,\n)\n"),
    ("f(a, b, c )\n", "c", "f(a, b )\n"),
    ("class K(A, m=M, n=N): pass\n", "m=M", "class K(A, n=N): pass\n"),
    (
        "class K:\n  def f():\n    try : a()\n    except E: b()\n    else: c()\n    finally: d()\n",
        "except E",
        "class K:\n  def f():\n    try :\n        a()\n        c()\n    finally: d()\n",
    ),
    (
        "try:  # why\n  a()\nexcept E: b()\nelse: c()\nfinally: d()\n",
        "except E",
        "try:  # why\n  a()\n  c()\nfinally: d()\n",
    ),
    ("f(a, b, c)\n", "b", "f(a, c)\n"),
    ("f(a, key=(1))\n", "key=1", "f(a)\n"),
    ("f(key=1, *a)\n", "*a", "f(key=1)\n"),
    ("f(**a)\n", "**a", "f()\n"),
    ("f(x for x in y)\n", "x for x in y", "f()\n"),
    ("f(\n  a,  # one\n  b,  # two\n)\n", "b", "f(\n  a,  # one\n)\n"),
    ("[\n  a,  # one\n  # two\n  b,  # b\n]\n", "b", "[\n  a,  # one\n  # two\n]\n"),
    ("[  # list\n  a,  # one\n  # two\n  b,\n]\n", "a", "[  # list\n  # two\n  b,\n]\n"),
    ("(\n  a,  # one\n  b,  # two\n  # three\n  c,\n)\n", "b", "(\n  a,  # one\n  # three\n  c,\n)\n"),
    ("{\n  1: a,  # one\n  2: b  # two\n}\n", "2: b", "{\n  1: a  # one\n}\n"),
    ("@a\n# b\n@b\n# c\n@c\ndef f(): pass\n", "@b", "@a\n# b\n# c\n@c\ndef f(): pass\n"),
    ("@d\nclass K(A, B, meta=M): pass\n", "B", "@d\nclass K(A, meta=M): pass\n"),
    ("t = ('a', 'b')\n", "'b'", "t = ('a',)\n"),
    ("t = ('a', 'b')\n", "'a'", "t = ('b',)\n"),
    ("t = (a), (b)\n", "a", "t = (b),\n"),
    ("t = a,\n", "a", "t = ()\n"),
    ("t = (a,)\n", "a", "t = ()\n"),
    ("t[1:2, a]\n", "a", "t[1:2,]\n"),
    ("t = [a]\n", "a", "t = []\n"),
    ("t = {a}\n", "a", "t = {*()}\n"),
    ("t = {'a': 1, 'b': 2}\n", "'a': ...", "t = {'b': 2}\n"),
    ("t = {**a, 'b': 2}\n", "**a", "t = {'b': 2}\n"),
    ("t = a and b and c\n", "b", "t = a and c\n"),
    ("t = a and b and c\n", "a", "t = b and c\n"),
    ("t = (a or b) and c\n", "c", "t = (a or b)\n"),
    ("t = a or b and c\n", "b", "t = a or c\n"),
    ("try: a()\nexcept E as e: b()\nexcept F : c()\n", "except E", "try: a()\nexcept F : c()\n"),
    ("try:\n  a()\nexcept:\n  b()\nelse:\n  c()\n", "except", "a()\nc()\n"),
    ("try:\n  a()\nexcept E: b()\nelse: c()\nfinally: d()\n", "except E:", "try:\n  a()\n  c()\nfinally: d()\n"),
]

UNWRAP = [
    ("with a:\n    x('''1\n    2''')\n    y()\n", "with a", "x('''1\n    2''')\ny()\n"),
    ("async def f():\n  async with a as b: x()\n", "async with a:", "async def f():\n  x()\n"),
    ("with a, b:\n  x()\n", "with a, ...", "x()\n"),
    ("if a:\n  x()\nelse:\n  y()\n", "if a", "x()\n"),
    ("if a:\n  x()\nelif b:\n  y()\nelse:\n  z()\n", "elif b", "if a:\n  x()\nelse:\n    y()\n"),
    ("try: a()\nexcept E: b()\nexcept F: c()\nelse: d()\nfinally: e()\n", "except F", "a()\nd()\ne()\n"),
    ("try: a()\nfinally: b()\n", "try", "a()\nb()\n"),
    ("try: a()\nexcept E: b()\n", "try:", "a()\n"),
    ("try: a()\nexcept E: b()\ntry: c()\nfinally: d()\n", "finally", "try: a()\nexcept E: b()\nc()\nd()\n"),
    ("if a: x()\nif a: y()\nelse: z()\n", "if a: ...\nelse: z()", "if a: x()\ny()\n"),
    ("def f():\n  with a:\n    'note'\n", "with a", "def f():\n  pass\n  'note'\n"),
]

SWAP = [
    ("a()\nb()\nc()\n", "a()", "c()", "c()\nb()\na()\n"),
    ("f(a + b, c * d)\n", "a + b", "c", "f(c, (a + b) * d)\n"),
    ("n = 1\nif x:\n  a()\nb()\n", "n = 1", "if x: ...", "if x:\n  a()\nn = 1\nb()\n"),
    ("with x:\n  a()\nn = '''1\n2'''\n", "a()", "n = ...", "with x:\n  n = '''1\n2'''\na()\n"),
    ("n = 1\n(a +\nb)\n", "n = 1", "a +\nb", "(a +\nb)\nn = 1\n"),
    ("f(k=1, j=2)\ng()\n", "f(k=1, ...)", "g()", "g()\nf(k=1, j=2)\n"),
    ("a = 1; b = 2\n", "b = 2", "a = 1", "b = 2; a = 1\n"),
]

STUB = [
    ("def f():\n    a()\n    return 1\n", "None", "def f():\n    return None\n"),
    ("def f():\n    'doc'\n    a()\n", "1, 2", "def f():\n    'doc'\n    return 1, 2\n"),
    ("def f():\n    'doc'\n", "1", "def f():\n    'doc'\n    return 1\n"),
    ("@d\nasync def f(): await a()\n", "0", "@d\nasync def f(): return 0\n"),
    ("def f():\n    yield 1\n", "None", "def f():\n    return\n    yield\n"),
    ("def f():\n    yield 1\n", "[]", "def f():\n    return []\n"),
    ("def f():\n    def g(): yield\n", "None", "def f():\n    return None\n"),
    ("def f():\n    for x in y:\n        yield x\n", "None", "def f():\n    return\n    yield\n"),
    ("def f(): a()\n", "1 +\n2", "def f(): return (1 +\n2)\n"),
    ("def f(): a()\n", "(n := 1)", "def f(): return (n := 1)\n"),
    ("@t.overload\ndef f(): ...\ndef f(): a()\n", "0", "@t.overload\ndef f(): ...\ndef f(): return 0\n"),
]


@pytest.mark.parametrize(("code", "old", "new", "expected"), REPLACE)
def test_replace(code, old, new, expected):
    assert after(code, edit("replace", old, new)) == expected


@pytest.mark.parametrize(("code", "snippet", "expected"), DELETE)
def test_delete(code, snippet, expected):
    assert after(code, edit("delete", snippet)) == expected


@pytest.mark.parametrize(("code", "snippet", "expected"), UNWRAP)
def test_unwrap(code, snippet, expected):
    assert after(code, edit("unwrap", snippet)) == expected


@pytest.mark.parametrize(("code", "one", "other", "expected"), SWAP)
def test_swap(code, one, other, expected):
    assert after(code, edit("swap", one, other)) == expected


@pytest.mark.parametrize(("code", "value", "expected"), STUB)
def test_stub(code, value, expected):
    assert after(code, edit("stub", value, scope="f")) == expected


def run(code):
    namespace = {}
    exec(code, namespace)
    return namespace


@pytest.mark.skipif(sys.version_info < (3, 11), reason="needs except*")
def test_star_handlers():
    code = "try: a()\nexcept* E: b()\nfinally: c()\n"
    assert after(code, edit("delete", "except* E")) == "try: a()\nfinally: c()\n"
    assert after(code, edit("unwrap", "except E")) == "a()\nc()\n"


@pytest.mark.parametrize(
    ("string", "value"),
    [("f'{a}'", "x"), ('f"{a!r:>4}"', " 'x'"), ("f'{a=}'", "a='x'"), ("(f'''\n{b}''' f'{a}')", "\n2x")],
)
def test_a_replacement_in_an_f_string_means_the_same(string, value):
    assert run(after(f"b = 2\ns = {string}\n", edit("replace", "a", "'x'")))["s"] == value


def test_every_match_is_replaced_in_an_f_string_and_beside_it():
    code = after("s = f'{a}' + a\n", edit("replace", "a", "'x'", occurrence="all"))
    assert run(code)["s"] == "xx"
    assert run(after("a = 'y'\ns = f'{a * 2}' + 'x'\n", edit("swap", "a * 2", "'x'")))["s"] == "xyy"


def test_a_wildcard_is_not_carried_into_the_replacement():
    assert "Ellipsis" in stale("f(1)\n", edit("replace", "f(...)", "g(...)")).cause


def test_each_item_can_go():
    assert after("t = (a, a, b, a)\n", edit("delete", "a", occurrence="all")) == "t = (b,)\n"


def test_the_last_operand_cannot_go():
    assert "no operand" in stale("t = a or a\n", edit("delete", "a", occurrence="all")).cause


def test_nested_code_cannot_trade_places():
    assert "overlap" in stale("f(a)\n", edit("swap", "f(a)", "a")).cause


def test_swap_gives_occurrence_to_the_snippet_that_needs_it():
    assert after("a()\nb()\na()\n", edit("swap", "a()", "b()", occurrence=2)) == "a()\na()\nb()\n"


def test_swap_counts_matches_within_its_scope():
    code = "def f():\n  a()\n  b()\n  a()\nb()\n"
    assert after(code, edit("swap", "a()", "b()", scope="f", occurrence=2)) == "def f():\n  a()\n  a()\n  b()\nb()\n"


def test_swap_pairs_its_matches_one_to_one():
    assert after("f(a, b), g(a, b)\n", edit("swap", "a", "b", occurrence="all")) == "f(b, a), g(b, a)\n"
    assert "match 2 and 3 times" in stale("a, b, a, b, b\n", edit("swap", "a", "b", occurrence="all")).cause


def test_reroute_in_an_f_string():
    assert run(after('got = f"{A.__name__}"\n', edit("reroute", "A", "os:getcwd")))["got"] == "getcwd"


@pytest.mark.parametrize(("value", "items"), [("None", []), ("[1, 2]", [1, 2])])
def test_a_stubbed_async_generator_can_be_iterated(value, items):
    function = run(after("async def f():\n    yield 0\n", edit("stub", value, scope="f")))["f"]

    async def collect():
        return [item async for item in function()]

    assert asyncio.run(collect()) == items


def test_stub_needs_one_function():
    code = "class K:\n  @property\n  def p(s): a()\n  @p.setter\n  def p(s, v): b()\n"
    assert "is a class" in stale(code, edit("stub", "0", scope="K")).cause
    assert "2 times" in stale(code, edit("stub", "0", scope="K.p")).cause
    assert after(code, edit("stub", "0", scope="K.p", occurrence=2)) == code.replace("b()", "return 0")


def test_a_definition_an_import_and_an_assignment_are_not_uses():
    code = "from x import A\nclass A: pass\nA = 1\nT = {'A': A}\n"
    assert after(code, edit("reroute", "A", "dict")) == code.replace(": A}", ": dict}")


@pytest.mark.parametrize(
    "code", ["got = A\n", "def f(): return A\ngot = f()\n", "class K:\n  x = [A for _ in 'a']\ngot = K.x[0]\n"]
)
def test_reroute_imports_at_the_point_of_use(code):
    change = edit("reroute", "A", "os.path:join")
    namespace = run(after(code, change))
    assert namespace["got"] is os.path.join
    assert not {"os", "join", "ns"} & namespace.keys()


def test_reroute_of_a_base_class_in_a_file_with_its_own_exec():
    namespace = run(after("exec = None\nclass K(A): pass\n", edit("reroute", "A", "collections:abc.Sized")))
    assert namespace["K"].__base__.__name__ == "Sized"


def test_a_misspelt_import_fails_as_an_import():
    function = run(after("def f(): return A\n", edit("reroute", "A", "os.path:jion")))["f"]
    with pytest.raises(ImportError):
        function()


NOW = "N = 2\nclass K:\n    @d\n    def f(s):\n        return 2\n    def g(s): pass\n"
THEN = "N = 1\nclass K:\n  def f(s):\n    return '''1\n  '''\n"


def test_revert_of_a_file_gives_its_old_bytes():
    mutation = resolve([edit("revert", "HEAD")], Files({"m.py": NOW}, {"m.py": THEN}))
    assert mutation.files["m.py"].after == THEN.encode()


def test_revert_of_a_def_leaves_the_rest():
    mutation = resolve([edit("revert", "HEAD", scope="K.f")], Files({"m.py": NOW}, {"m.py": THEN}))
    expected = "N = 2\nclass K:\n    def f(s):\n      return '''1\n  '''\n    def g(s): pass\n"
    assert mutation.files["m.py"].after.decode() == expected


@pytest.mark.parametrize(
    ("then", "scope", "missing"),
    [(None, None, True), (THEN, "K.g", True), (f"# old\n{NOW}", None, False), (NOW, "K", False), ("(", "K", False)],
)
def test_revert_with_nothing_to_go_back_to(then, scope, missing):
    with pytest.raises(Stale, match="HEAD") as raised:
        resolve([edit("revert", "HEAD", scope=scope)], Files({"m.py": NOW}, {"m.py": then}))
    assert raised.value.missing == missing


PROPERTY = "class K:\n  def p(s): return {}\n  def p(s, v): return {}\n"


@pytest.mark.parametrize(("occurrence", "expected"), [(None, (1, 1)), (1, (1, 2)), (2, (2, 1))])
def test_revert_of_defs_that_share_a_name(occurrence, expected):
    files = Files({"m.py": PROPERTY.format(2, 2)}, {"m.py": PROPERTY.format(1, 1)})
    mutation = resolve([edit("revert", "HEAD", scope="K.p", occurrence=occurrence)], files)
    assert mutation.files["m.py"].after.decode() == PROPERTY.format(*expected)


def test_revert_cannot_pair_unequal_numbers_of_defs():
    with pytest.raises(Stale, match="2 defs now and had 1"):
        files = Files({"m.py": PROPERTY.format(2, 2)}, {"m.py": "class K:\n  def p(s): pass\n"})
        resolve([edit("revert", "HEAD", scope="K.p")], files)


@pytest.mark.parametrize(
    ("path", "now", "then"), [("m.txt", "a = 1\n", "a  =  1\n"), ("m.py", "(\n", "a\n"), ("m.py", None, "# a\n")]
)
def test_revert_compares_trees_only_between_two_python_files(path, now, then):
    mutation = resolve([edit("revert", "HEAD", file=path)], Files({path: now}, {path: then}))
    assert mutation.files[path].after == then.encode()


def test_revert_of_a_file_has_a_site_for_each_change():
    mutation = resolve([edit("revert", "HEAD")], Files({"m.py": "a\nb\nc\n"}, {"m.py": "x\ny\nb\nz\n"}))
    assert [(site.line, site.column, site.replacement) for site in mutation.sites] == [(1, 1, "x\ny\n"), (3, 1, "z\n")]


@pytest.mark.skipif(sys.version_info < (3, 11), reason="needs a star in a subscript")
def test_a_starred_subscript_is_a_tuple_without_a_comma():
    assert after("t[*a]\n", edit("delete", "*a")) == "t[()]\n"
