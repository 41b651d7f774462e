"""Each verdict gives the facts behind it, and what to do next."""

import re
from typing import get_args

import pytest
import tomli
from verdict_support import EDITED, GREEN, HANG, NAMES_A, P1, P2, TESTS, A, B, P, hung, of, red, run, sign

from falsify.model import Claim
from falsify.model.causes import Cause, CauseCode
from falsify.model.explanations import explain
from falsify.model.run import Result
from falsify.proof import verdict
from falsify.proof.baseline import missing_file

CASES = {
    # name: (the judgement, text in its cause, text in its fix, its excerpt)
    "no-such-test": (lambda: of(Claim(falsifiers=("z",)), run()), "`z` is not in", "Check the id", ""),
    "no-such-file": (lambda: missing_file("z::a", "z", []), "`z::a`", "from the project root", ""),
    "red-baseline": (lambda: on(run(B)), f"without the edit, `{B}` failed", "narrow `suite`", f"{B}: assert 1 == 2"),
    "slow-baseline": (lambda: on(hung(test=B)), f"overrun 10 s in `{B}`.", "`--timeout`", ""),
    "broken-baseline": (lambda: on(run(ending="unbuilt", problem="it died\na\nb")), ", it died.", "`suite`", "a\nb"),
    "skipped-module": (
        lambda: of(Claim(falsifiers=("u.py::c",)), run(), baseline=run(skipped_modules={"u.py": "why"})),
        "module of the test `u.py::c`",
        "enable it",
        "why",
    ),
    "skipped": (lambda: on(run(results={A: Result("skipped", "why")})), f"`{A}` is skipped.", "enable it", "why"),
    "xfail": (lambda: on(run(results={A: Result("xfailed", "why")})), "is marked xfail.", "enable it", "why"),
    "empty": (lambda: of(GREEN, run(), baseline=run(without=TESTS)), "(no tests)", "`suite`", ""),
    "defect": (lambda: of(NAMES_A, edited=EDITED._replace(defect="No good.")), "No good.", "still loads", ""),
    "unbuilt": (lambda: at(ending="unbuilt", problem="no build\na\nb"), ", no build.", "still loads", "a\nb"),
    "no-import": (lambda: at(load_errors=sign("import")), "`m.py` does not import: `SomeError: it broke`", "loads", ""),
    "unbound": (lambda: at(load_errors=sign("unbound")), "`m.py` uses a name that is not there", "still loads", ""),
    "crash": (lambda: at(ending="crashed", problem="it died\na", running={A: 1}), f"died in `{A}`.", "finish", "a"),
    "memory": (lambda: at(ending="memory"), "memory limit", "`--memory-limit`", ""),
    "unreported": (
        lambda: at(without=[B], knows_its_tests=False, output="x\n" + "y\n" * 12),
        f"no result for `{B}`.",
        "finish",
        "\n".join("y" * 12),
    ),
    "overrun": (lambda: of(NAMES_A, hung()), f"overran 10 s in `{A}`.", 'add `expect = "hang"`', ""),
    "spoilt-hang": (lambda: of(HANG, hung(B)), f", and `{B}` failed.", "`--timeout`, or narrow", ""),
    "after-hang": (lambda: verdict.after_hang(HANG, run(), run(B)), f"3 passed: {B})", "`also_fails`", ""),
    "bypassed": (lambda: of(NAMES_A, run(bypassed={"m.py"})), "`m.py` from your working tree", "`__file__`", ""),
    "unloaded": (lambda: of(NAMES_A, run(loaded=frozenset())), "loaded `m.py`", "imports it", ""),
    "rerun": (lambda: at(results={B: Result("passed", reran=True)}), f"`{B}` passed only", "deterministic", ""),
    "disagreement": (
        lambda: of(NAMES_A, run(A, B), run(), run(ending="crashed")),
        "3 runs",
        "varies",
        f"run 1: 2 failed, 2 passed: {A}, {B}\nrun 2: 4 passed\nrun 3: crashed",
    ),
    "unrestored": (
        lambda: verdict.unrestored(NAMES_A, run(), run(A), run(B)),
        f"do not pass (1 failed, 3 passed: {B})",
        "clean up",
        f"{B}: assert 1 == 2",
    ),
    "not-reached": (lambda: verdict.survivor("not-reached"), "never reached", "reaches it", ""),
    "never-true": (lambda: verdict.survivor("never-true"), "never true", "sets the guard off", ""),
    "unnoticed": (lambda: verdict.survivor("unnoticed"), "no assertion noticed", "Assert on", ""),
    "survived": (lambda: of(NAMES_A, run()), "no test noticed", "Add a test", ""),
    "no-hang": (
        lambda: of(HANG, run(A, B)),
        f"`{A}` and `{B}` failed",
        "Remove `expect",
        f"{A}: assert 1 == 2\n{B}: assert 1 == 2",
    ),
    "silent": (
        lambda: of(NAMES_A, run(B, P1, P2)),
        f"`{A}` did not fail, but `{B}` and 2 more did",
        "Strengthen",
        f'falsifier = [\n  "{B}",\n  "{P}",\n]\nfailures = 3',
    ),
    "too-few": (lambda: of(cases(2), run(P1)), "1 of the named tests failed, and `failures` is 2", "", "failures = 1"),
    "too-many": (lambda: of(cases(None), run(P1, P2)), "declares one an entry", "declare it", "failures = 2"),
    "too-many-and-more": (
        lambda: of(cases(1), run(A, P1, P2)),
        "the spec declares 1.",
        "declare it",
        f'failures = 2\nalso_fails = ["{A}"]',
    ),
    "extra": (lambda: of(NAMES_A, run(A, B)), f"should fail, `{B}` failed", "Narrow", f'also_fails = ["{B}"]'),
    "not-green": (lambda: of(GREEN, run(B)), f"nothing fails, but `{B}`", "replace `expect`", f'falsifier = "{B}"'),
    "vanished": (lambda: at(without=[B]), f"`{B}` passed without the edit", "does not skip", ""),
    "fixture": (lambda: of(NAMES_A, run(results={A: red("setup")})), "setup, not in", "out of the fixture", ""),
    "fails-with": (lambda: saying(fails_with="pen"), "with `assert 1 == 2`, not with `pen`", "`fails_with`", ""),
    "fails-at": (
        lambda: saying(red(statement="a\nb\nc"), fails_at="g"),
        "not fail at `g`, but at `a`.",
        "`fails_at`",
        "",
    ),
    "fails-nowhere": (lambda: saying(red(statement=""), fails_at="g"), "did not fail at `g`.", "`fails_at`", ""),
    "proved": (lambda: at(), f"`{A}` failed, as declared (1 failed, 3 passed)", "", ""),
    "proved-green": (lambda: of(GREEN, run()), "as declared (4 passed)", "", ""),
    "proved-hang": (lambda: of(HANG, hung()), f"`{A}` hung for the limit of 10 s", "", ""),
}


def on(baseline):
    return of(NAMES_A, run(A), baseline=baseline)


def at(**fields):
    return of(NAMES_A, run(A, **fields))


def cases(failures):
    return Claim(falsifiers=(P,), failures=failures)


def saying(result=None, **claim):
    return of(Claim(falsifiers=(A,), **claim), run(results={A: result or red()}))


@pytest.mark.parametrize("name", CASES)
def test_the_cause_the_fix_and_the_excerpt(name):
    judge, cause, fix, excerpt = CASES[name]
    found = judge()
    assert cause in found.cause
    assert fix in found.fix
    assert (found.excerpt, bool(found.fix)) == (excerpt, found.verdict != "proved")


@pytest.mark.parametrize("code", get_args(CauseCode))
def test_each_code_has_words_that_need_no_glossary(code):
    facts = dict.fromkeys(["problem", "advice", "test", "file", "error", "state", "phase", "counts", "summary"], "{x}")
    facts |= {"tests": ["[[a]]"], "silent": ["b"], "count": 2, "declared": "c", "condition": "d", "limit": 1.5}
    said = " ".join([*explain(Cause(code, facts)), *explain(Cause(code, facts), has_spec=False)])
    assert not re.search("mutant|falsifier|baseline", said)


@pytest.mark.parametrize("name", ["red-baseline", "slow-baseline", "overrun", "crash", "unbound", "not-reached"])
def test_advice_for_a_generated_edit_names_no_key_of_a_spec(name):
    fix = explain(CASES[name][0]().reason, has_spec=False).fix
    assert not re.search(r"spec|`(suite|timeout|expect|fails_with)", fix)


def test_the_line_to_paste_is_toml_for_any_id():
    odd = ['t.py::test_q["é\\"]', "t.py::test_r[\U0001f600]"]
    assert tomli.loads(of(NAMES_A, run(*odd)).excerpt) == {"falsifier": odd}
