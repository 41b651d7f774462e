"""Which mutants are generated. These hold for every version of mutmut that falsify accepts."""

import ast
import re
from textwrap import dedent

import pytest
from support import REPOSITORY

from falsify import languages
from falsify.languages import generate
from falsify.languages.python.generate.operators import REQUIREMENT


class OneFile:
    def __init__(self, data):
        self.data = data

    def read(self, path):
        return self.data


def candidates(code, lines=None):
    return generate("lib.py", dedent(code).lstrip("\n").encode(), lines)


def lines_of(code):
    return {candidate.line for candidate in candidates(code)}


def marked(code):
    return {number for number, line in enumerate(code.lstrip("\n").split("\n"), 1) if line.endswith("# yes")}


def results(data):
    found = [each for each in generate("lib.py", data) if each.kind != "statement"]
    return [languages.resolve([each.edit], OneFile(data)).files["lib.py"].after for each in found]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("a < b <= c", {"a <= b <= c", "a < b < c"}),
        ("a and b and c", {"a and b or c", "a or (b and c)", "b and c", "a and c", "a and b"}),
        ("a is not b", {"a is b"}),
        ("not a", {"a"}),
        ("f(a, k=b)", {"f(None, k=b)", "f(a, k=None)", "f(a)"}),
        ("g(*a, **b)", {"g(*a)", "g(**b)"}),
        ("a.lower()", {"a.upper()"}),
        ("n += k", {"n = k", "n -= k"}),
        ("n = 1", {"n = None", "n = 2"}),
        ("f'{a + b}'", {"f'{a - b}'"}),
        ("[1, 3]", {"[2, 3]", "[1, 4]", "[1]", "[3]"}),
        ("[a, b, c, d, e, f, g, h, i]", set()),
        ("{a: b, c: d}", {"{a: b}", "{c: d}"}),
        ("isinstance(a, (B, C))", {"isinstance(a, (B,))", "isinstance(a, (C,))"}),
        ("a[b, c], d", set()),
        ("A | B", {"A & B", "A", "B"}),
        ("[abs(a)]", {"[abs(None)]", "[a]"}),
        ("[a.strip()]", {"[a]"}),
        ("[self.name()]", set()),
        ("f(k=a)", {"f(k=None)", "f()"}),
        ("try:\n    a\nexcept (B, C):\n    d", {"a", *(f"try:\n    a\nexcept ({kind},):\n    d" for kind in "BC")}),
        ("try:\n    a\nexcept:\n    d", {"a"}),
        ("while a:\n    continue", {"while a:\n    break", "while False:\n    continue"}),
        ("assert a", {""}),
        ("[a for a in b if c]", {"[a for a in b]", "[a for a in b if False]"}),
        (
            "match a:\n    case A():\n        x\n    case B():\n        y",
            {
                "match a:\n    case A() if False:\n        x\n    case B():\n        y",
                "match a:\n    case A():\n        x\n    case B() if False:\n        y",
            },
        ),
    ],
)
def test_each_operator_becomes_an_edit_that_applies(code, expected):
    trees = [ast.dump(ast.parse(each)) for each in results(f"{code}\n".encode())]
    assert sorted(trees) == sorted(ast.dump(ast.parse(each)) for each in expected)


def test_decorated_functions_and_code_outside_functions_are_reached():
    code = """
LIMIT = 3  # yes
class Cart:
    size = 2  # yes
    @property  # yes
    @retry(times=3)  # yes
    def full(self, slack=1):  # yes
        if self.closed:  # yes
            return self.x
"""
    assert lines_of(code) == marked(code)


def test_noise_is_left_out_and_its_neighbours_are_not():
    code = """
"Docs."
__all__ = ["f"]
T = TypeVar("T")
log = logging.getLogger("shop")
if typing.TYPE_CHECKING:
    X = 1
else:
    X = 2  # yes
@overload
def f(a: Literal[1] = 1) -> "A": ...
def f(a: Literal[1]) -> "A":  # yes
    'More docs.'
    log.info("got %s", a + 1)
    self._logger.debug(f"{a + 1}")
    if a > 1:
        logging.warning("large")
    math.log(a)  # yes
    if a > 2:  # yes
        raise ValueError("too large: %d" % (a + 1))
    if a > 3:  # yes
        warnings.warn("old", DeprecationWarning, stacklevel=2)
    if a > 4:  # yes
        msg = "far too " + str(a)
        raise Refused(  # yes
            msg,
            status=404,  # yes
        )
    assert a, (  # yes
        "none left"
    )
    label = "shown"  # yes
    return label  # yes
class CartError(Exception):
    def __init__(self, n):  # yes
        super().__init__(f"bad {n}")
if __name__ == "__main__":
    main(1)
"""
    assert lines_of(code) == marked(code)


def test_pragmas_silence_lines_statements_blocks_and_ranges():
    code = """
a = 1  # pragma: no mutate
b = "# pragma: no mutate"  # yes
c = [
    1,
]  # pragma: no cover, no mutate
d = [  # yes
    1,  # pragma: no mutate
    2,  # yes
]
if (  # pragma: no mutate
    a
):
    e = 1  # yes
def f(n=1):  # pragma: no mutate block
    if n:
        return 1
def g():  # yes
    h = 1  # yes
    # pragma: no mutate block
    i = 1
    return 2
j = 1  # yes
# pragma: no mutate start
k = 1
# pragma: no mutate end
m = 1  # yes
"""
    assert lines_of(code) == marked(code)


def test_only_the_chosen_lines_are_mutated():
    assert {each.line for each in candidates("a = [\n    1,\n    2,\n]\nif a:\n    b = 1\n", {3, 6})} == {3, 6}


def test_bytes_outside_the_edit_stay():
    data = "# coding: latin-1\r\n['é', 1]  # é\r\n".encode("latin-1")
    assert data.replace(b"1]", b"2]") in results(data)


def test_a_very_long_expression_does_not_end_the_process():
    found = candidates("a = " + " or ".join(["b"] * 3000) + "\nif a:\n    pass\n")
    assert [each.line for each in found if each.is_guard] == [2]


def test_the_advice_names_the_range_that_the_package_requires():
    assert re.findall(r'"(mutmut[<>=].*)"', (REPOSITORY / "pyproject.toml").read_text()) == [REQUIREMENT]


def test_a_sentence_is_wording_wherever_it_goes():
    code = """
        show(Note("Add a test that reaches it."))
        HINT = f"{name} did not fail, but `{other}` did."
        QUERY = "SELECT name FROM users WHERE id = ?"
        HEADER = "if ready and willing:"
        UNIT = "Many Bytes"
        print(f"You owe {price * 2} dollars.")
        ROW = f"{a} {b} {c}:"
    """
    changed = [(each.line, each.edit.args[0]) for each in candidates(code)]
    assert all("Note(" in old for line, old in changed if line == 1)
    assert {line for line, _ in changed} == {1, 3, 4, 5, 6, 7}
    assert (6, "price * 2") in changed
