"""Edits of generated programs, in many layouts."""

import ast

from edit_support import Files, edit, mutate
from hypothesis import given, settings
from hypothesis import strategies as st

from falsify.languages import Stale, guards, resolve

quick = settings(max_examples=50, derandomize=True, database=None, deadline=None)

SIMPLE = [
    "a = ('é', b)",
    "f(a, k=b)  # note",
    "a += 1; f(b)",
    "assert a or b",
    "b = a if b else -a",
    "b = [a for a in b if a]",
    "f(\n  a,\n  b)",
    "'''x\n   y'''",
    "f(f'{a}')",
]
COMPOUND = [
    ["if a:"],
    ["if (b) :", "else:"],
    ["if a:", "elif b:", "else:"],
    ["with a:"],
    ["try:", "except a :", "else:", "finally:"],
    ["@f\n{indent}def g():"],
]
CHANGES = [
    ("delete_guard", "..."),
    ("delete", "a"),
    ("delete", "b"),
    ("delete", "f(...)"),
    ("delete", "except a"),
    ("delete", "@f"),
    ("unwrap", "with a"),
    ("unwrap", "if ..."),
    ("unwrap", "except a"),
    ("replace", "b", "lambda: 1"),
    ("replace", "f(...)", "while a:\n    f('''1\n2''')"),
    ("reroute", "f", "os:getcwd"),
    ("swap", "a += 1", "with a: ..."),
]
ABOVE, BELOW = "# é \f\ndef before( a ) :\n\treturn (1)  \n\n", "\ndef  after():\n  try: pass\n  except E : pass"


@st.composite
def blocks(draw, indent, depth):
    text = ""
    for _ in range(draw(st.integers(1, 3))):
        if not depth or draw(st.booleans()):
            text += f"{indent}{draw(st.sampled_from(SIMPLE))}\n"
            continue
        for heading in draw(st.sampled_from(COMPOUND)):
            step = draw(st.sampled_from(["", " ", "    ", "\t"]))
            body = f"\n{draw(blocks(indent + step, depth - 1))}" if step else f" {draw(st.sampled_from(SIMPLE))}\n"
            text += indent + heading.format(indent=indent) + body
    return text


@quick
@given(blocks("  ", 2), st.sampled_from(["\n", "\r\n"]), st.sampled_from([1, 2, "all"]))
def test_an_edit_compiles_or_is_refused_and_leaves_other_bytes(body, newline, occurrence):
    above, below = (text.replace("\n", newline).encode() for text in (ABOVE + "def main(a, b, f):\n", BELOW))
    data = above + body.replace("\n", newline).encode() + below
    for change in CHANGES:
        try:
            mutation = mutate(data, edit(*change, scope="main", occurrence=occurrence))
        except Stale as error:
            assert error.missing or "cannot be made" not in error.cause
            continue
        result = mutation.files["m.py"].after
        assert result.startswith(above)
        assert result.endswith(below)
        assert result.count(b"\r") == (result.count(b"\n") if newline == "\r\n" else 0)
        if "does not compile" not in (mutation.defect or ""):
            compile(result, "m.py", "exec")
            assert ast.dump(ast.parse(result)) != ast.dump(ast.parse(data))


@quick
@given(blocks("", 2))
def test_no_guard_is_left_when_all_are_deleted(code):
    code += "assert a\n"
    result = mutate(code, edit("delete_guard", "...", occurrence="all")).files["m.py"].after
    assert guards("m.py", result) == []


texts = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "d\n", "\n", "-- e\n", "f"]), max_size=30).map("".join)


@quick
@given(texts, texts)
def test_a_diff_applies_as_a_patch(before, after):
    after += "!"
    diff = resolve([edit("revert", "HEAD", file="m.txt")], Files({"m.txt": before}, {"m.txt": after})).diff
    patched = resolve([edit("patch", "x.diff")], Files({"m.txt": before, "x.diff": diff}))
    assert patched.files["m.txt"].after == after.encode()


@quick
@given(
    st.lists(st.tuples(st.sampled_from(["a", "b", "ab", "\n"]), st.text("ab\n", max_size=3)), min_size=1, max_size=4)
)
def test_sites_add_up_however_edits_overlap(steps):
    text = expected = "ab\nba\naab\n"
    edits = [edit("text", "end", "END", file="m.txt")]
    for old, new in steps:
        if old in expected and old != new:
            expected = expected.replace(old, new)
            edits.append(edit("text", old, new, file="m.txt", occurrence="all"))
    assert mutate(text + "end", *edits).files["m.txt"].after == f"{expected}END".encode()
