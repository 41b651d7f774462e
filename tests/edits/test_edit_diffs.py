"""The diff that is shown for a mutant."""

import difflib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from falsify.edits.diff import changed_ranges, unified

LINES = [f"line {number} \n" for number in range(30)]


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(st.dictionaries(st.integers(0, len(LINES) - 1), st.integers(0, 2), min_size=1, max_size=4))
def test_it_is_difflibs_where_no_line_repeats(changes):
    new = [
        each
        for at, line in enumerate(LINES)
        for each in ([f"new {at} {n}\n" for n in range(changes[at])] if at in changes else [line])
    ]
    assert unified("m", "".join(LINES), "".join(new)) == "".join(difflib.unified_diff(LINES, new, "a/m", "b/m"))


@pytest.mark.parametrize(
    ("old", "new", "ranges"),
    [
        ("-xaay", "-zaaw", [(1, 2, 1, 2), (4, 5, 4, 5)]),
        ("abcd", "dabc", [(0, 0, 0, 1), (3, 4, 4, 4)]),
        ("abcd", "bcda", [(0, 1, 0, 0), (4, 4, 3, 4)]),
    ],
)
def test_few_lines_are_called_changed(old, new, ranges):
    assert changed_ranges(old, new) == ranges


def test_a_long_file_is_cut_at_the_lines_that_occur_once():
    old = [str(number) for number in range(1000)]
    new = ["first", *old[1:500], "in", "the middle", *old[500:-1]]
    assert changed_ranges(old, new) == [(0, 1, 0, 1), (500, 500, 500, 502), (999, 1000, 1001, 1001)]


def test_a_long_stretch_with_no_such_line_is_not_searched():
    assert changed_ranges(["-", "a", *"xy" * 200, "a"], ["-", "b", *"xy" * 200, "b"]) == [
        (1, 2, 1, 2),
        (402, 403, 402, 403),
    ]
    assert changed_ranges(["a", *"xy" * 200], [*"xy" * 200, "b", "b"]) == [(0, 401, 0, 402)]


def test_only_lf_ends_a_line():
    assert unified("m", "a\rb\n", "c\n") == "--- a/m\n+++ b/m\n@@ -1 +1 @@\n-a\rb\n+c\n"
