import shlex

import pytest
from sample_receipts import COMMIT, Page, control, hang, proof, receipt, stale, survivor, varied

from falsify.model import Claim
from falsify.model.receipt import Counts, FailureNote, Gate, Shard
from falsify.report import gfm, render


def first_line(*rows, **changes):
    return render(receipt(*rows, **changes), "markdown").splitlines()[0]


def test_the_headline_and_the_table():
    document = render(receipt(proof(), survivor(), dirty=True), "markdown")
    assert document.startswith(
        "**falsify: 1 of 2 proved** at `983b4aa` + uncommitted changes · baseline GREEN: 8 passed\n"
    )
    assert [" | ".join(row) for row in Page(document).rows] == [
        " | mutant | edit | must go RED | observed",
        "❌ | cap | delete guard qty > 99 (cart.py:4) | test_plain | survived: 8 passed; "
        "the guard's condition was never true",
        "✅ | guard | delete guard qty < 0 (cart.py:2) | test_negative | 1 failed, 7 passed: assert -5 == 0",
    ]


def test_detail_is_folded_with_the_command():
    command = ["falsify", "check", "an id; with $marks"]
    document = render(receipt(proof(), survivor(), command=command), "markdown")
    open_part, _, folded = document.partition("<details>")
    for detail in ("-    if qty < 0:", "where -5 = total(5, -1)", "Write a test", COMMIT, shlex.join(command)):
        assert detail in folded
        assert detail not in open_part


def test_before_gates_and_marks():
    rows = {row[1]: row for row in Page(render(varied(), "markdown")).rows}
    assert [rows[name][4] for name in ("mutant", "guard", "cap", "reroute", "moved", "control")] == [
        "before (main)",
        "missed on main, caught now",
        "survived",
        "already caught",
        "new code",
        "unknown. The suite is red on main.",
    ]
    assert rows["reroute"][5].endswith("also failed, as allowed: test_plain (reused)")
    assert rows["control"][5] == "green as declared: 8 passed"
    assert rows["spin"][5].startswith("hang as declared")
    assert rows["lint"] == ["❌", "lint", "ruff check .", "exit 1"]
    assert rows["suite"] == ["✅", "suite", "pytest -q", "exit 0"]


def test_green_proofs_are_counted_apart():
    noisy = proof("noisy", verdict="extra-failures", claim=Claim("green"))
    assert "2 of 2 proved; 1 of 2 green as declared" in first_line(proof(), hang(), control(), noisy)
    for format in ("text", "markdown", "github"):
        assert "proved" not in render(receipt(control()), format)


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ([proof(), proof("b"), proof("c", suite=("x",)), stale()], "baseline GREEN: 16 passed in 2 suites"),
        ([proof(), proof("b", runner="cargo")], "baseline GREEN: 16 passed in 2 suites"),
        ([stale()], "no baseline ran"),
        ([stale(baseline=Counts())], "baseline: no tests"),
        ([stale(baseline=Counts(passed=7, failed=1))], "baseline RED: 1 failed, 7 passed"),
        ([proof(verdict="baseline-red", baseline=None)], "baseline RED"),
        ([proof(verdict="baseline-red", baseline=Counts(skipped=1))], "baseline RED: 1 skipped"),
        ([proof(), proof("b", verdict="baseline-red", baseline=Counts(failed=1))], "baseline RED: 1 failed"),
        ([proof(), proof("b", verdict="baseline-red", suite=("x",))], "baseline RED in 1 of 2 suites: 16 passed"),
    ],
)
def test_the_state_of_the_baseline(rows, said):
    assert first_line(*rows).endswith(f" · {said}")


def test_the_score_owns_up_to_what_is_missing():
    assert first_line(commit=None) == "**falsify: nothing was judged**"
    assert "1 of 1 proved in shard 2/3**" in first_line(proof(), shard=Shard(2, 3))
    assert "1 of 1 gate failed**" in first_line(proof(), gates=[Gate("lint", "ruff", None)])


def crowd(proofs, survivors):
    rows = [proof(f"proof-{n}") for n in range(proofs)] + [survivor(f"gap-{n}") for n in range(survivors)]
    document = render(receipt(*rows), "markdown")
    assert len(document.replace("\n", "\r\n").encode()) < gfm.BODY_LIMIT
    page = Page(document)
    assert page.shape.count("details") == page.shape.count("/details")
    assert "```sh\nfalsify check\n```" in document
    return document, page.rows[1:]


def test_nothing_is_left_out_while_it_fits():
    document, rows = crowd(60, 5)
    assert len(rows) == 65
    assert "left out" not in document


def test_the_details_of_proofs_go_first():
    document, rows = crowd(300, 5)
    assert len(rows) == 305
    assert all(row[2] for row in rows)
    assert document.count("**Fix:**") == 5
    assert f"left out the details of {305 - document.count('#### ')} results." in document


def test_cells_go_before_rows():
    document, rows = crowd(1000, 5)
    assert [bool(row[2]) for row in rows] == [True] * 5 + [False] * 1000
    assert "all but the verdict in 1000 rows" in document


def test_rows_go_last_and_failures_last_of_all():
    document, rows = crowd(3000, 5)
    assert [row[1] for row in rows[:5]] == [f"gap-{n}" for n in range(5)]
    assert f"left out {3005 - len(rows)} rows of proofs" in document
    assert "####" not in document
    document, rows = crowd(5, 3000)
    assert f"left out {3000 - len(rows)} rows of failures; 5 rows of proofs" in document


def test_one_huge_value_does_not_push_out_the_rest():
    huge = "語" * 100_000
    row = proof(huge, why=huge, diff=huge, failures=[FailureNote(huge, "call", huge, huge)])
    made = receipt(row, proof("last"), gates=[Gate(huge, huge, 1, output=huge)], command=["falsify", huge])
    document = render(made, "markdown")
    assert len(document.encode()) < gfm.BODY_LIMIT
    assert "#### `last`" in document
