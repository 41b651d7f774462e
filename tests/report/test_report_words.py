import random
import re

import pytest
from sample_receipts import Page

from falsify.model import Edit
from falsify.model.messages import error_line, useful_line
from falsify.model.receipt import Site
from falsify.model.words import (
    code,
    describe_change,
    describe_edits,
    ends,
    pieces,
    printable,
    shorten,
    shorten_code,
    shorten_sentence,
)


def test_printable_shows_controls_and_keeps_layout():
    assert printable("a\x1b[2J\0\r\u202e\udc80\x9b\n\té🙂") == "a\\x1b[2J\\x00\\r\\u202e\\udc80\\x9b\n\té🙂"


@pytest.mark.parametrize("text", ["a", "`", "``", "`a`", "a`b``c", " a ", " ", " `", "\\", "<b>", "`" * 100])
def test_a_span_gives_back_its_text(text):
    assert list(pieces(f"x {code(text)} y")) == [("x ", False), (text, True), (" y", False)]
    page = Page(f"x {code(text)} y")
    assert (page.text, page.prose.split()) == (f"x {text} y\n", ["x", "y"])


def test_a_span_is_one_line_and_never_empty():
    assert code("a\n# b") == "`a\\n# b`"
    assert code("") == '`""`'


def test_a_lone_backtick_is_prose():
    assert list(pieces("a ` b ``c``")) == [("a ` b ", False), ("c", True)]


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (Edit("delete_guard", ("not text",)), "delete guard `not text`"),
        (Edit("reroute", ("A", "B")), "reroute `A` → `B`"),
        (Edit("replace", ("if a:\n    b()", "pass")), "replace `if a: b()` → `pass`"),
        (Edit("delete", ("@cache",)), "delete `@cache`"),
        (Edit("unwrap", ("with lock",)), "unwrap `with lock`"),
        (Edit("swap", ("a()", "b()")), "swap `a()` and `b()`"),
        (Edit("stub", ("{}",), scope="Cart.total"), "stub `Cart.total` to return `{}`"),
        (Edit("revert", ("v1",)), "revert the file to `v1`"),
        (Edit("revert", ("0123abcd" * 5,)), "revert the file to `0123abc`"),
        (Edit("text", ("a  b\n", "")), 'replace text `a  b\\n` → `""`'),
        (Edit("patch", ("mutants/x.diff",)), "patch `mutants/x.diff`"),
        (Edit("swap", ("only one",)), "swap `only one`"),
    ],
)
def test_each_kind_of_edit(edit, said):
    assert describe_edits([edit], [Site("src/parser.py", 31, 1, 31, 2, "")]) == f"{said} (`parser.py:31`)"


def test_many_edits_and_sites_are_counted():
    sites = [Site("a.py", line, 1, line, 2, "") for line in range(1, 6)]
    said = describe_edits([Edit("delete", ("x",))] * 5, sites)
    assert said.endswith("delete `x`; and 2 more (`a.py:1`, `a.py:2` and 3 more)")


def test_shortened_snippets_still_show_their_difference():
    start = "compute(" + "argument, " * 20
    said = describe_edits([Edit("replace", (start + "a <= b)", start + "a < b)"))])
    assert "a <= b" in said
    assert "a < b" in said
    assert len(said) < 120


def test_code_is_never_cut_where_it_differs():
    dice = random.Random(3)
    for _ in range(300):
        start, between, end = ("x" * dice.choice([0, 5, 30, 47, 300]) for _ in range(3))
        old, new = describe_change(f"{start}A{between}B{end}", f"{start}C{between}{end}").split(" → ")
        assert ("A" in old, "B" in old, "C" in new, len(old) < 130) == (True,) * 4


@pytest.mark.parametrize("middle", ["x" * 50_000, "line\n" * 5000], ids=["wide", "tall"])
def test_long_output_keeps_both_ends(middle):
    cut = ends(f"first{middle}last")
    assert cut.startswith("first")
    assert cut.endswith("last")
    assert "characters left out" in cut
    assert len(cut) < 3100


def test_nothing_is_cut_within_a_word_or_at_its_comparison():
    dice = random.Random(5)
    names = ["quantity", "a_rather_long_identifier", "x", "self", "discount_rate"]
    for _ in range(300):
        left, right = (" + ".join(dice.choices(names, k=dice.randint(1, 30))) for _ in range(2))
        whole = f"{left} + price <= limit + {right}"
        changed = describe_change(whole, whole.replace("<=", "<"))
        for cut in (shorten_code(whole), shorten_sentence(f"It has {code(whole)}.", 60), changed):
            assert "price <= limit" in cut
            assert set(re.findall(r"\w+", cut)) <= {*names, "price", "limit", "It", "has"}
        assert set(re.findall(r"\w+", shorten(whole, dice.randint(30, 90)))) <= {*names, "price", "limit"}


@pytest.mark.parametrize(
    ("message", "line"),
    [
        ("assert -5 == 0\n +  where -5 = total(5, -1)", "assert -5 == 0"),
        ("assert [1] == [2]\n  At index 0 diff: 1 != 2", "assert [1] == [2]"),
        ("want:\n  [1 2]\ngot:\n  [1]", "want: [1 2] got: [1]"),
        ("Expected values to be strictly equal:\n\n7 !== null\n", "Expected values to be strictly equal: 7 !== null"),
        ("assertion failed\n  left: 1\n right: 2\nnote: run with", "assertion failed left: 1 right: 2"),
        ("\n\tError Trace:\tcart_test.go:12\n\tError:  \tShould be true\n", "Error: Should be true"),
        (
            "ImportError while importing test module.\nTraceback:\nE   ModuleNotFoundError: No module named 'b'",
            "ModuleNotFoundError: No module named 'b'",
        ),
        ("", ""),
    ],
)
def test_a_failures_message_is_its_useful_line(message, line):
    assert useful_line(message) == line


def test_the_error_is_not_just_the_last_line():
    assert error_line("Traceback\n  x\nValueError: no\n\nRan 0 tests\n\nOK\n") == "ValueError: no"
