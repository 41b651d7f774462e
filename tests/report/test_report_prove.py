"""The receipt of `prove`, in each format."""

import json

import pytest
from junitparser import JUnitXml
from sample_receipts import FILE, IDLE, Page, control, generated, proof, proven, survivor
from support import NEGATIVE, PLAIN

from falsify.model.errors import FalsifyError
from falsify.model.receipt import Counts, NewTest, Saved, Site, Unjudged
from falsify.report import FORMATS, body, gfm, render
from falsify.report.merging import merge

RED = NewTest(id=NEGATIVE, base="red", red_under=["guard"])


def lines(made):
    return [" | ".join(row) for row in Page(render(made, "markdown")).rows]


def score(made):
    return render(made, "markdown").split("**")[1].removeprefix("falsify: ")


def test_both_answers_lead_and_findings_come_first():
    assert render(proven(), "markdown").startswith(
        "**falsify: 1 of 2 new tests go RED · 1 of 2 breaks are noticed** at `983b4aa` against `main`\n"
    )
    assert lines(proven()) == [
        " | new test | without the change | goes RED under",
        "❌ | test_idle | passes | nothing: 14 mutants tried",
        "✅ | test_negative | fails: assert 5 == 0 | delete guard qty < 0 (cart.py:2), and it alone of 8 tests",
        " | mutant | break | noticed by | observed",
        f"❌ | cap | delete guard qty > 99 (cart.py:4) | nothing: {survivor().fix.replace('`', '')} | "
        "survived: 8 passed; the condition was never true",
        "✅ | guard | delete guard qty < 0 (cart.py:2) | test_negative alone | 1 failed, 7 passed: assert -5 == 0",
    ]
    assert lines(proven(tests=[RED]))[1].startswith("❌ | cap")


@pytest.mark.parametrize("format", [format for format in FORMATS if format != "json"])
def test_every_format_has_both_answers_and_the_next_step(format):
    said = " ".join(render(proven(), format).split())
    for fact in (
        "1 of 2 new tests go RED · 1 of 2 breaks are noticed",
        "test_idle",
        "Write a test in",
        "--accept REASON",
    ):
        assert fact in said


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"tests": [], "mutants": []}, "nothing to prove"),
        ({"tests": [], "mutants": [], "unjudged": [Unjudged("a.c", "No.")]}, "nothing proved · 1 part not judged"),
        ({"tests": []}, "no new tests · 1 of 2 breaks are noticed"),
        ({"tests": [RED], "mutants": [generated(proof())]}, "1 of 1 new test goes RED · 1 of 1 break is noticed"),
        ({"tests": [], "mutants": [generated(proof(verdict="timeout"))]}, "no new tests · 0 of 1 break is noticed"),
        (
            {"tests": [NewTest(id=IDLE, base="unknown", outcome="skipped")]},
            "no new test ran · 1 of 2 breaks are noticed · 1 new test skipped",
        ),
    ],
)
def test_the_score_cannot_flatter(changes, said):
    assert score(proven(**changes)) == said


def test_a_survivor_that_is_no_finding_has_no_tick():
    rows = survivor(accepted=True, why="Only a shortcut."), control()
    made = proven(*rows, tests=[])
    assert score(made) == "no new tests · no breaks to notice · 2 accepted"
    assert "✅" not in render(made, "markdown")
    assert "Write a test" not in render(made, "markdown")
    assert "Only a shortcut." in lines(made)[1]
    assert "::error" not in render(made, "github")
    assert JUnitXml.fromstring(render(made, "junit").encode()).skipped == 2
    assert {one["status"] for one in json.loads(render(made, "stryker"))["files"][FILE]["mutants"]} == {"Ignored"}


@pytest.mark.parametrize(
    ("changes", "is_alone"),
    [
        ({}, True),
        ({"failed": [f"{NEGATIVE}[1]", f"{NEGATIVE}[2]"]}, True),
        ({"failed": [NEGATIVE, PLAIN]}, False),
        ({"counts": Counts(failed=1)}, False),
    ],
)
def test_a_test_is_alone_only_if_others_ran_and_passed(changes, is_alone):
    assert ("and it alone" in render(proven(generated(proof(**changes))), "markdown")) == is_alone


def test_cases_that_fare_alike_share_a_line():
    tests = [NewTest(id=f"{NEGATIVE}[{n}]", base="red", red_under=["guard"] * (n > 0), tried=3) for n in range(50)]
    tests.append(NewTest(id="tests/test_other.py::test_negative", base="green", outcome="failed"))
    assert [line.split(" | ")[:2] for line in lines(proven(tests=tests))[1:4]] == [
        ["❌", f"{NEGATIVE}[0]"],
        ["❌", "tests/test_other.py::test_negative"],
        ["✅", f"{NEGATIVE} (49 cases)"],
    ]


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_it_names_what_the_rows_rest_on_and_leave_out(format):
    weak = proof(unchecked=["read"], cases_gone=["t[old]"], assertions=(12, 1), variables=["DB_URL"], runner="go")
    made = proven(
        generated(weak, label="undo the new check in `total`"),
        generated(survivor(suite=("tests/unit",))),
        already_red=["tests/test_net.py::test_printer"],
        unjudged=[Unjudged("a.rb", "No runner was found.", 3, 7)],
        saved=[Saved(FILE, 2, "written", "guard", "mutants/cart.toml"), Saved(FILE, 4, "refused", cause="Too slow.")],
    )
    said = " ".join(render(made, format).split())
    facts = ["not checked: `read`", "t[old]", "1 of 12 assertions failed", "`DB_URL`", "run by `go`", "`tests/unit`"]
    facts += ["undo the new check in `total` (`cart.py:2`)", "test_printer", "a.rb:3-7", "No runner was found."]
    assert [fact for fact in [*facts, "Wrote 1 mutant to `mutants/cart.toml`", "Too slow."] if fact not in said] == []


def many(count):
    places = [{"sites": (Site(f"src/{'ab'[n % 2]}.py", n + 1, 1, n + 1, 2, ""),)} for n in range(count)]
    return [generated((proof if n % 10 > 1 else survivor)(f"m{n}", **place)) for n, place in enumerate(places)]


def test_forty_rows_are_grouped_by_file_with_the_findings_first():
    shown = [line.split(" | ")[:2] for line in lines(proven(*many(40), tests=[]))[1:]]
    assert [name for mark, name in shown if not mark] == [f"src/{name}.py: 16 of 20 noticed" for name in "abab"]
    assert "".join(mark for mark, _ in shown) == "❌" * 8 + "✅" * 32
    assert render(proven(*many(40), tests=[]), "text").count("src/a.py`: 16 of 20 noticed") == 2


def test_a_crowded_body_keeps_every_finding():
    document = body.splice("Fixes the cart.\n", proven(*many(4000)))
    assert gfm.size(document) < gfm.BODY_LIMIT
    assert document.count("❌") == 801


def test_a_test_that_never_fails_is_a_failure_for_ci():
    cases = {case.name: case for suite in JUnitXml.fromstring(render(proven(), "junit").encode()) for case in suite}
    assert [name for name, case in cases.items() if not case.is_passed] == ["cap", IDLE]
    added = "--- a/{0}\n+++ b/{0}\n@@ -9,0 +10,2 @@\n+def test_idle_too(): ...\n+def test_idle(): ...\n"
    made = proven(change=added.format("tests/test_other.py") + added.format("tests/test_cart.py"))
    assert "\n::error file=tests/test_cart.py,line=11,title=" in render(made, "github")
    assert "::error" not in render(proven(advisory=True), "github")


def test_merging_keeps_the_tests_and_refuses_another_command():
    other = NewTest(id=IDLE, base="green", red_under=["other"])
    merged = merge([proven(), proven(generated(proof("other")), tests=[other], already_red=["t"])])
    assert ([test.red_under for test in merged.tests], merged.already_red) == ([["guard"], ["other"]], ["t"])
    with pytest.raises(FalsifyError, match="different commands, `prove` and `check`"):
        merge([proven(), proven(kind="check")])
