"""The map tells which mutants can make no difference to a run, so that they need none."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from falsify.coverage import edits
from falsify.coverage.instrument import Instrumenter
from falsify.languages import Stale, removals, resolve
from falsify.model import Edit
from falsify.model.coverage import Coverage, FileCoverage


def edit(kind, *args, **keys):
    return Edit(kind, args, "m.py", **keys)


class Hits(dict):
    def __missing__(self, slot):
        self[slot] = None


def run(code, argument):
    """All that a call of `f` gives or does, and the slots that it hits."""
    log, hits = [], Hits()
    names = {"__falsify_hit__": hits, "log": log.append, "c": 5}
    exec(code, names)
    try:
        result = names["f"](argument)
        log.append(("yields", list(result)) if hasattr(result, "send") else result)
    except Exception as error:
        log.append(type(error))
    return repr([log, names["f"].__doc__, names["c"]]), hits


class Program:
    """A file with one test, which calls `f` with an argument."""

    def __init__(self, code, argument):
        self.data = code.encode()
        self.sources = SimpleNamespace(read={"m.py": self.data}.get)
        probes = Instrumenter(Path(), self.sources.read)
        probes.probe(["m.py"], {})
        self.observed, hits = run(probes.contents["m.py"], argument)
        file = FileCoverage(probes.probed["m.py"].layout, dict.fromkeys(hits, 1), is_only_run=True)
        self.coverage = Coverage(("test",), {"m.py": file})

    def is_spared(self, change):
        return edits.tests_affected(self.coverage, change, self.sources) == frozenset()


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
    edit(*change, scope="f", occurrence=1)
    for change in [
        *(("delete", statement.partition(";")[0]) for statement in SIMPLE),
        ("unwrap", "try"),
        ("replace", "log(c)", "c = 2"),
        ("replace", "return ...", "yield"),
        ("swap", "c = 1", "log(c)"),
    ]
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


@settings(max_examples=15, derandomize=True, database=None, deadline=None)
@given(blocks(" ", 2), st.sampled_from([None, 0, 1, 2]))
def test_a_mutant_that_is_spared_its_run_behaves_as_the_original(body, argument):
    program = Program(f"def f(a):\n b = 0\n{body} log((b, c))\n", argument)
    for change in filter(program.is_spared, [each.edit for each in removals("m.py", program.data)] + DECLARED):
        try:
            mutation = resolve([change], program.sources)
        except Stale:
            continue
        if "does not compile" not in (mutation.defect or ""):
            assert run(mutation.files["m.py"].after, argument)[0] == program.observed, change


@pytest.mark.parametrize(
    ("body", "change"),
    [
        ("if a: c = 1\n return c", edit("delete", "c = 1")),
        ("if a: log(1)\n return c", edit("replace", "log(1)", "c = 1")),
        ("if a: b = 1\n return c", edit("replace", "b", "c")),
        ("if a: yield", edit("delete", "yield")),
        ("if a: return", edit("replace", "return", "yield")),
        ("if a: global c\n c = 1", edit("delete", "global c")),
        ("if a: return 1", edit("text", "1", "2")),
    ],
)
def test_an_edit_that_acts_without_running_is_not_spared(body, change):
    assert not Program(f"def f(a):\n {body}\n", 0).is_spared(change)


@pytest.mark.parametrize(
    ("condition", "argument", "is_spared"), [("a is None", 0, True), ("a is None", None, False), ("log(a)", 0, False)]
)
def test_a_guard_that_was_never_true_is_spared_unless_its_condition_may_have_an_effect(condition, argument, is_spared):
    program = Program(f"def f(a):\n if {condition}:\n  return 1\n", argument)
    assert program.is_spared(edit("delete_guard", condition)) == is_spared
