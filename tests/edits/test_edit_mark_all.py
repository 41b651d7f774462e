"""One marked copy of a file tells which of many mutants can make no difference to a run."""

import pytest
from edit_support import Files, edit
from hypothesis import given, settings
from hypothesis import strategies as st

from falsify.languages import Stale, generate, resolve
from falsify.languages.python.markers import mark_all


def run(code, *arguments):
    """All that calls of `f` give or do, and the sites that fired."""
    fired, open_guards = set(), []

    def guard(site):
        open_guards.append(site)

        def decide(condition):
            fired.update([site] if condition else [])
            open_guards.remove(site)
            return bool(condition)

        return decide

    log = []
    names = {"__falsify_reached__": fired.add, "__falsify_guard__": guard, "log": log.append, "c": 5}
    exec(code, names)
    for argument in arguments:
        try:
            result = names["f"](argument)
            log.append(("yields", list(result)) if hasattr(result, "send") else result)
        except Exception as error:
            log.append(type(error))
    return repr([log, names["f"].__doc__, names["c"]]), fired.union(open_guards)


SIMPLE = [
    "b = a and [a, 2][1:]",
    "c = 1",
    "log(c)",
    "b += 1; log(b)",
    "log([x for x in range(3) if x < a])",
    "assert a != 1",
    "log(f'{a + 1=} {a if a else 0}')",
    "log(sum(x for x in (1, a)) if a else dict(k=-1))",
    "log((lambda n=1: n + b)())",
    "return a or 2",
    "yield 1",
    "import os as c",
]
COMPOUND = [
    ["if a:"],
    ["if a is None:"],
    ["if log(1):", "elif a > 1:", "else:"],
    ["if not(b := a):"],
    ["for b in range(a):"],
    ["try:", "except TypeError:", "finally:"],
    ["def g():"],
]
DECLARED = [
    edit(*change, scope="f", occurrence=occurrence)
    for change in [
        *(("delete", statement.partition(";")[0]) for statement in SIMPLE),
        ("delete_guard", "..."),
        ("delete", "except TypeError"),
        ("unwrap", "try"),
        ("replace", "log(c)", "c = 2"),
        ("replace", "return ...", "yield"),
        ("swap", "c = 1", "log(c)"),
        ("stub", "3"),
    ]
    for occurrence in (1, "all")
]


@st.composite
def blocks(draw, indent, depth):
    text = ""
    for _ in range(draw(st.integers(1, 2))):
        if depth and draw(st.integers(0, 2)):
            for heading in draw(st.sampled_from(COMPOUND)):
                text += f"{indent}{heading}\n{draw(blocks(indent + ' ', depth - 1))}"
        else:
            text += f"{indent}{draw(st.sampled_from(SIMPLE))}\n"
    return text


@settings(max_examples=30, derandomize=True, database=None, deadline=None)
@given(blocks(" ", 2), st.sampled_from([None, 0, 1, 2]))
def test_marked_code_behaves_as_the_original_and_so_does_a_mutant_whose_site_did_not_fire(body, argument):
    data = f"def f(a):\n b = 0\n{body} log((b, c))\n".encode()
    edits = [candidate.edit for candidate in generate("m.py", data)] + DECLARED
    marked, sites = mark_all("m.py", data, edits)
    expected, _ = run(data, argument)
    observed, fired = run(marked, argument)
    assert sites
    assert (observed, marked.count(b"\n")) == (expected, data.count(b"\n"))
    for index in (index for index, site in sites.items() if site not in fired):
        try:
            mutation = resolve([edits[index]], Files({"m.py": data}))
        except Stale:
            continue
        if "does not compile" not in (mutation.defect or ""):
            assert run(mutation.files["m.py"].after, argument)[0] == expected, edits[index]


@pytest.mark.parametrize(
    ("body", "change"),
    [
        ("if a: c = 1\n return c", edit("delete", "c = 1")),
        ("if a: log(1)\n return c", edit("replace", "log(1)", "c = 1")),
        ("if a: b = 1\n return c", edit("replace", "b", "c")),
        ("if a: c = 1\n return [c for c in 'a'], lambda c: 1, c", edit("delete_guard", "a")),
        ("if a: yield", edit("delete_guard", "a")),
        ("if a: return", edit("replace", "return", "yield")),
        ("if a: global c\n c = 1", edit("delete_guard", "a")),
        ("'doc'\n pass", edit("replace", "'doc'", "'other'")),
        ("log(1)", edit("replace", "log(1)", "'doc'")),
        ("return (a and 1 for x in a)", edit("replace", "1", "await x")),
        ("def g(): pass", edit("delete", "def g(): ...")),
        ("return 1", edit("text", "1", "2")),
        ("return 1", edit("delete", "absent")),
    ],
)
def test_an_edit_that_could_act_unseen_gets_no_number(body, change):
    edits = [change, edit("replace", "0", "7")]
    assert mark_all("m.py", f"def f(a=0):\n {body}\n".encode(), edits)[1] == {1: 0}


@pytest.mark.parametrize(
    ("condition", "argument", "fires"),
    [("a > 1", 0, False), ("a > 1", 2, True), ("a > 1", None, True), ("log(a)", 0, True), ("len(a)", "", False)],
)
def test_a_guard_fires_when_it_is_true_or_raises_or_may_have_an_effect(condition, argument, fires):
    code = f"def f(a):\n if {condition}:\n  why = 'no'\n  a = why\n".encode()
    marked, sites = mark_all("m.py", code, [edit("delete_guard", condition)])
    assert (sites[0] in run(marked, argument)[1]) == fires


def test_edits_of_one_place_share_a_site():
    edits = [edit("replace", "a + 1", new) for new in ("a - 1", "a")] + [edit("replace", "1", "2")]
    assert mark_all("m.py", b"def f(a): return a + 1\n", edits, first=5)[1] == {0: 5, 1: 5, 2: 6}


def test_markers_do_not_nest_deeper_than_python_allows():
    code = b"def f(a): return a" + b" + 1" * 120 + b"\n"
    edits = [edit("replace", "... + 1", "0", occurrence=number) for number in range(1, 121)]
    marked, sites = mark_all("m.py", code, edits)
    assert (len(sites), run(marked, 0)[0]) == (120, run(code, 0)[0])
