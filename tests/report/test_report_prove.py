"""The receipt of `prove`, in each format."""

import json

import pytest
from junitparser import JUnitXml
from sample_receipts import (
    FILE,
    IDLE,
    PATCH,
    Page,
    accounted,
    control,
    generated,
    place,
    proof,
    proven,
    stale,
    unnoticed,
)
from support import NEGATIVE, PLAIN

from falsify.model.errors import FalsifyError
from falsify.model.receipt import NewTest, Saved, Site, Unjudged
from falsify.report import FORMATS, body, gfm, render, save
from falsify.report.merging import merge

RED = NewTest(id=NEGATIVE, base="red", red_under=["guard"])
CAUGHT = generated(proof(), origin="change", finding=False)
PINNED = place("pinned", (2, 3), "guard")
STOPPED = place("not-judged", (4, 5), blocking=True)
GAIN = NewTest(id=NEGATIVE, base="green", red_under=["guard"], adds="protection")
DOCUMENTS = [format for format in FORMATS if format != "json"]


def lines(made):
    return [" | ".join(row) for row in Page(render(made, "markdown")).rows]


def headline(made):
    return render(made, "markdown").partition("\n")[0].replace("**", "").removeprefix("falsify: ").partition(" · `")[0]


def said(made, format):
    return " ".join(render(made, format).split())


def cases(made):
    return {case.name: case for suite in JUnitXml.fromstring(render(made, "junit").encode()) for case in suite}


def test_the_answer_leads_then_each_finding_then_the_proofs():
    assert render(accounted(), "markdown").startswith(
        "**falsify: 2 findings** · 1 of 2 changed places are pinned · 1 of 2 new tests fail without the change"
        " · `983b4aa` against `main`\n"
    )
    assert lines(accounted()) == [
        " | where | what no test notices | to mend it",
        f"❌ | {FILE}:4id cap | The guard qty > 99 can be deleted. total(5, 100) then gives 500, not 495."
        " | assert total(5, 100) == 495",
        "❌ | test_idle | It cannot fail: 14 breaks of the code that it runs were tried. | Assert on the result.",
        " | changed code | evidence",
        f"✅ | {FILE}:2-3 in total | Pinned by test_negative: missed on main, caught now.",
        " | new or altered test | what it shows",
        "✅ | test_negative | Fails without the change: assert 5 == 0.",
    ]


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_an_ordinary_change_fits_on_one_screen_and_needs_no_jargon(format):
    shown = render(accounted(), format).partition("<details>")[0]
    assert shown.count("\n") < 38
    assert [word for word in ("mutant", "RED", "survived") if word in shown] == []
    facts = "Falsify-Accept: cap REASON", "right or wrong", "code that nothing calls", "setup.cfg", "is configuration"
    assert [fact for fact in facts if fact not in " ".join(shown.split())] == []


@pytest.mark.parametrize("format", DOCUMENTS)
def test_every_format_has_the_answer_the_input_and_the_suggested_test(format):
    facts = "2 findings", "1 of 2 changed places are pinned", "test_idle", "assert total(5, 100) == 495", "or wrong"
    assert [fact for fact in facts if fact not in said(accounted(), format)] == []


@pytest.mark.parametrize("format", DOCUMENTS)
def test_a_receipt_with_no_account_is_counted_from_its_rows(format):
    facts = "2 findings", "1 of 2 changed places are pinned", "qty ", "Write a test in"
    assert [fact for fact in facts if fact not in said(proven(), format)] == []


@pytest.mark.parametrize(
    ("changes", "answer", "status"),
    [
        ({}, "no findings · 1 of 1 changed place is pinned · no new tests", 0),
        ({"mutants": [], "account": []}, "nothing was judged", 0),
        ({"mutants": [], "account": [place("no-effect", (1, 1)), place("test")]}, "nothing was judged", 0),
        (
            {"mutants": [], "account": [], "unjudged": [Unjudged("a.c", "No runner.", blocking=True)]},
            "1 part of the change could not be judged",
            3,
        ),
        (
            {"account": [PINNED, place("not-judged", blocking=True)]},
            "1 part of the change could not be judged · 1 of 2 changed places are pinned, 1 not judged",
            3,
        ),
        (
            {"account": [PINNED, place("unpinned", (6, 6))]},
            "1 finding · 1 of 2 changed places are pinned · no new tests",
            1,
        ),
        (
            {"account": [PINNED, place("no-difference"), place("accepted"), place("noted")], "tests": [RED]},
            "no findings · 1 of 3 changed places are pinned, 1 rewritten with no difference, 1 accepted"
            " · 1 of 1 new test fails without the change",
            0,
        ),
        (
            {"mutants": [CAUGHT, proof("saved"), generated(proof("found"), origin="search")]},
            "no findings · 1 of 1 changed place is pinned · no new tests",
            0,
        ),
        (
            {"tests": [NewTest(id=IDLE, base="green", outcome="failed")]},
            "1 test fails with nothing broken · 1 of 1 changed place is pinned",
            3,
        ),
        (
            {"complete": False, "out_of_time": True, "pending": ["a", "b"], "account": [PINNED, STOPPED]},
            "incomplete, 2 pending; no findings so far · 1 of 2 changed places are pinned, 1 not judged",
            3,
        ),
        (
            {"account": [], "mutants": [generated(proof(), origin="search")], "tests": [GAIN]},
            "no findings · 1 of 1 new test was seen to fail, 1 catches a break that older tests miss",
            0,
        ),
        ({"complete": False, "mutants": [], "account": []}, "incomplete, stopped early; nothing was judged", 130),
    ],
)
def test_the_answer_cannot_flatter(changes, answer, status):
    made = accounted(**{"mutants": [CAUGHT], "account": [PINNED], "tests": [], "patch": ""} | changes)
    assert headline(made) == answer
    assert made.exit_status == status
    assert any(case.is_error or case.is_failure for case in cases(made).values()) == bool(status)


def test_a_survivor_that_is_no_finding_has_no_tick():
    waived = unnoticed(finding=False, accepted=True, why="Only a shortcut.")
    noted = unnoticed("log", finding=False, note="It is logging.")
    excused = NewTest(id=IDLE, base="green", finding=False, note="A smoke test.")
    made = accounted(waived, noted, control(), account=[place("accepted", (4, 5), "cap")], tests=[excused])
    document = render(made, "markdown")
    assert "✅" not in document
    assert "❌" not in document
    assert [document.count(why) for why in ("Only a shortcut.", "It is logging.", "A smoke test.")] == [1, 1, 1]
    assert "::error" not in render(made, "github")
    assert [case.is_skipped for case in cases(made).values()] == [True] * 4
    assert {one["status"] for one in json.loads(render(made, "stryker"))["files"][FILE]["mutants"]} == {"Ignored"}


def test_lost_protection_names_the_test_and_a_broken_spec_is_a_finding():
    made = accounted(unnoticed(origin="lost", lost_with=["tests/test_cart.py::test_bulk"]), stale(), tests=[])
    assert "On main, test_bulk caught this." in lines(made)[1]
    assert "mutants/cart.toml no longer holds (stale)" in lines(made)[2]
    assert "6 |     return price * qty" in render(made, "text")


def test_only_the_runner_says_which_tests_are_cases_of_one():
    ids = ["head.test.js::refuses []", "head.test.js::refuses [7]"]
    tests = [NewTest(id=test, base="red", red_under=["guard"]) for test in ids]
    made = accounted(generated(proof(failed=ids)), account=[PINNED], tests=tests)
    assert lines(made)[1].endswith("Pinned by refuses [], refuses [7].")
    assert lines(made)[3].startswith("✅ | refuses [], refuses [7] |")
    made.cases = dict.fromkeys(ids, "head.test.js::refuses")
    assert lines(made)[1].endswith("Pinned by refuses.")
    assert lines(made)[3].startswith("✅ | refuses (2 cases)")


def test_the_waiver_of_a_test_with_spaces_in_its_id_is_quoted():
    made = accounted(CAUGHT, account=[PINNED], tests=[NewTest(id='a.test.js::says "no"', base="green")])
    assert 'Falsify-Accept: "says *no*" REASON' in said(made, "text")


def test_long_names_are_counted_and_never_cut():
    ids = [f"test_a.py::TestScanString::test_{'very_' * 8}long_{n}" for n in range(4)]
    tests = [NewTest(id=test, base="red", red_under=["guard"]) for test in ids]
    text = render(accounted(generated(proof(failed=ids)), account=[PINNED], tests=tests), "text")
    assert text.count(ids[0].removeprefix("test_a.py::")) == 2
    assert text.count("3 more") == 2


def test_what_a_test_adds_is_said():
    tests = [
        NewTest(id=NEGATIVE, base="green", red_under=["gain"], adds="protection"),
        NewTest(id=PLAIN, base="new-code", red_under=["guard"], adds="nothing"),
    ]
    made = accounted(CAUGHT, generated(proof("gain", base="survived"), origin="search"), account=[PINNED], tests=tests)
    assert lines(made)[-2].endswith("It fails if you delete guard qty < 0 (cart.py:2): missed on main, caught now.")
    assert lines(made)[-1].endswith("Older tests caught each break that it was seen to catch.")


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_it_names_what_the_rows_rest_on_and_leave_out(format):
    made = accounted(
        generated(proof(unchecked=["read"], variables=["DB_URL"], runner="go")),
        account=[PINNED, place("not-judged", file="a.rb", reason="No runner was found.", blocking=True)],
        already_red=["tests/test_net.py::test_printer"],
        unjudged=[Unjudged("b.rb", "It is generated.", 3, 7)],
        saved=[Saved(FILE, 2, "written", "guard", "mutants/cart.toml"), Saved(FILE, 4, "refused", cause="Too slow.")],
    )
    facts = ["not checked: `read`", "`DB_URL`", "run by `go`", "test_printer", "a.rb", "No runner was found."]
    facts += ["b.rb:3-7", "It is generated.", "Wrote 1 mutant to `mutants/cart.toml`", "Too slow."]
    assert [fact for fact in facts if fact not in said(made, format)] == []


def many(count):
    rows, account = [], []
    for n in range(count):
        file, is_caught = f"src/{'ab'[n % 2]}.py", n % 10 > 1
        sites = (Site(file, n + 1, 1, n + 1, 2, ""),)
        rows.append(generated(proof(f"m{n}", sites=sites)) if is_caught else unnoticed(f"m{n}", sites=sites))
        account.append(place("pinned" if is_caught else "unpinned", (n + 1, n + 1), f"m{n}", file=file, scope=f"f{n}"))
    return accounted(*rows, account=account, tests=[])


def test_many_proofs_are_counted_by_file_and_no_finding_is():
    shown = lines(many(40))
    assert [line[0] for line in shown[1:9]] == ["❌"] * 8
    assert shown[10:] == [f"✅ | src/{name}.py | 16 places pinned." for name in "ab"]


def test_the_pinned_lines_of_one_def_are_one_place():
    account = [place("pinned", lines, "guard", scope="total") for lines in ((2, 3), (6, 6))]
    made = accounted(CAUGHT, account=account, tests=[])
    assert lines(made)[1:] == [f"✅ | {FILE}:2-3,6 in total | Pinned by test_negative."]
    assert "1 of 1 changed place is pinned" in headline(made)


def test_a_crowded_body_keeps_every_finding():
    document = body.splice("Fixes the cart.\n", many(4000))
    assert gfm.size(document) < gfm.BODY_LIMIT
    assert document.count("❌") == 800


def test_findings_are_failures_for_ci():
    assert [name for name, case in cases(accounted()).items() if case.is_failure] == ["cap", IDLE]
    assert "\n::error file=tests/test_cart.py,line=11,title=" in render(accounted(), "github")
    assert "::error" not in render(accounted(advisory=True), "github")


@pytest.mark.parametrize("test", [IDLE, "cart::tests::test_idle"], ids=["with a file", "as cargo names it"])
def test_an_altered_test_is_found_from_the_heading_of_its_hunk(test):
    change = "--- a/tests/test_cart.py\n+++ b/tests/test_cart.py\n@@ -20 +20 @@ def test_idle():\n-a\n+my_test_idle\n"
    made = accounted(change=change, tests=[NewTest(id=test, base="green")])
    assert "\n::error file=tests/test_cart.py,line=20,title=" in render(made, "github")


def test_the_suggested_tests_are_saved_and_stale_ones_removed(tmp_path):
    save(accounted(), tmp_path)
    assert (tmp_path / "reports/falsify.patch").read_text() == PATCH
    save(accounted(patch=""), tmp_path)
    assert not (tmp_path / "reports/falsify.patch").exists()


def test_merging_keeps_the_tests_and_refuses_another_command():
    other = NewTest(id=IDLE, base="green", red_under=["other"])
    merged = merge([proven(), proven(generated(proof("other")), tests=[other], already_red=["t"])])
    assert ([test.red_under for test in merged.tests], merged.already_red) == ([["guard"], ["other"]], ["t"])
    assert merge([proven(), proven(patch=PATCH)]).patch == PATCH
    assert merge([proven(patch="another"), proven(patch=PATCH)]).patch == ""
    with pytest.raises(FalsifyError, match="different commands, `prove` and `check`"):
        merge([proven(), proven(kind="check")])
