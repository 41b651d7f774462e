import codecs

import pytest
from edit_support import Files, after, edit, mutate, stale

from falsify.edits import Change, Stale, decode, is_python, resolve
from falsify.errors import FalsifyError

LATIN = "# coding: latin-1\nx = 'pâté' + a\n".encode("latin-1")


@pytest.mark.parametrize(
    ("path", "data", "old", "new", "expected"),
    [
        ("m.c", b"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\nc\r\n"),
        ("m.c", b"a\r\nb\n", "\nb", "", b"a\n"),
        ("m.c", codecs.BOM_UTF8 + b"a", "a", "é", codecs.BOM_UTF8 + "é".encode()),
        ("m.bin", b"\xff\x00a\xfe", "a", "b", b"\xff\x00b\xfe"),
        ("m.py", LATIN, "pâté", "thé", LATIN.replace(b"p\xe2t", b"th")),
        ("m.py", b"x = 1  # a\n", "# a", "# b", b"x = 1  # b\n"),
        ("m.py", b"print 'a'\n", "'a'", "'b'", b"print 'b'\n"),
    ],
)
def test_text(path, data, old, new, expected):
    assert after(data, edit("text", old, new, file=path)) == expected


def test_text_honours_in_and_occurrence():
    code = "n = 1\n@d(1)\ndef f():\n    return 1  # 1\n"
    assert after(code, edit("text", "1", "2", scope="f", occurrence=2)) == code.replace("return 1", "return 2")
    assert after(code, edit("text", "1", "2", scope="f", occurrence="all")) == "n = 1" + code[5:].replace("1", "2")


def test_overlapping_text_is_ambiguous():
    assert "2 times" in stale("aaa", edit("text", "aa", "b", file="m.txt")).cause


def test_missing_text_shows_the_nearest_line():
    assert stale("int a;\nif (n <= 0) go();\n", edit("text", "n < 0", "", file="m.c")).excerpt.startswith("2 | if")


@pytest.mark.parametrize("data", [LATIN, codecs.BOM_UTF8 + "x = '€' + a\r\n".encode(), "é = 1\rx = a\r".encode()])
def test_a_python_edit_keeps_the_encoding(data):
    assert after(data, edit("replace", "a", "b")) == b"b".join(data.rsplit(b"a", 1))


def test_a_replacement_that_the_encoding_cannot_hold():
    error = stale(LATIN, edit("replace", "a", "'€'"))
    assert "cannot hold `€`" in error.cause
    assert "\\u20ac" in error.fix


def test_decode():
    assert "pâté" in decode("m.py", LATIN)
    assert decode("m.py", codecs.BOM_UTF8 + b"x") == "x"
    assert decode("m.txt", b"\xe9") == "\ufffd"
    with pytest.raises(FalsifyError, match=r"m\.py"):
        decode("m.py", b"# coding: nonsense\n")


def test_is_python():
    assert is_python("m.py", b"")
    assert is_python("bin/tool", b"#!/usr/bin/env python3\n")
    assert not is_python("bin/tool", b"#!/bin/sh\npython x\n")


def test_the_diff_is_unified_with_lf():
    diff = mutate(b"1\r\n2\r\n3\r\n4\r\n5", edit("text", "5", "6", file="m.txt")).diff
    ending = "\\ No newline at end of file\n"
    assert diff == f"--- a/m.txt\n+++ b/m.txt\n@@ -2,4 +2,4 @@\n 2\n 3\n 4\n-5\n{ending}+6\n{ending}"


def test_the_diff_of_a_long_repetitive_file_has_only_the_changes():
    diff = mutate("a\n" + "-\n" * 20_000 + "a\n", edit("text", "a", "b", file="m.txt", occurrence="all")).diff
    assert diff.count("\n") == 14


HEAD = "--- a/m.txt\n+++ b/m.txt\n"
PATCH = HEAD + "@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n"


def patched(patch, files):
    mutation = resolve([edit("patch", "x.diff")], Files({"x.diff": patch, **files}))
    return {path: change.after for path, change in mutation.files.items()}


@pytest.mark.parametrize(
    ("patch", "before", "expected"),
    [
        (PATCH, b"a\nb\nc\n", b"a\nB\nc\n"),
        (PATCH, b"x\ny\na\nb\nc\n", b"x\ny\na\nB\nc\n"),
        (PATCH, b"a\r\nb\r\nc\r\n", b"a\r\nB\r\nc\r\n"),
        (PATCH, codecs.BOM_UTF8 + b"a\nb\nc\n", codecs.BOM_UTF8 + b"a\nB\nc\n"),
        (codecs.BOM_UTF8 + PATCH.replace("\n", "\r\n").encode(), b"a\nb\nc\n", b"a\nB\nc\n"),
        (PATCH.replace("a/m.txt", "m.txt.orig\t2020-01-01").replace("b/m.txt", "m.txt"), b"a\nb\nc\n", b"a\nB\nc\n"),
        (PATCH.replace("a/m", "old/m").replace("b/m", "new/m"), b"a\nb\nc\n", b"a\nB\nc\n"),
        (f"Subject: x\n\n- why\n---\ndiff --git a/m.txt b/m.txt\n{PATCH}-- \n2.40\n", b"a\nb\nc\n", b"a\nB\nc\n"),
        (HEAD + "@@ -1,3 +1,2 @@\n a\n\n-b\n", b"a\n\nb\n", b"a\n\n"),
        (HEAD + "@@ -1,0 +2 @@\n+x\n", b"a\nb\n", b"a\nx\nb\n"),
        (HEAD + "@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+a\n", b"a", b"a\n"),
        (HEAD + "@@ -1 +1 @@\n-a\n+b\n\\ No newline at end of file\n", b"a\n", b"b"),
        (HEAD.encode() + b"@@ -1 +1 @@\n-\xe9\x85\n+\xe8\n", b"\xe9\x85\n", b"\xe8\n"),
    ],
)
def test_patch(patch, before, expected):
    assert patched(patch, {"m.txt": before}) == {"m.txt": expected}


def test_a_patch_adds_removes_and_renames():
    patch = (
        "--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1 @@\n+n\n"
        "--- a/old.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-o\n"
        "diff --git a/r.txt b/s.txt\nrename from r.txt\nrename to s.txt\n"
        '--- a/r.txt\n+++ b/s.txt\n@@ -1 +1 @@\n-r\n+s\n--- "a/\\303\\251"\n+++ "b/\\303\\251"\n@@ -1 +1 @@\n-1\n+2\n'
    )
    mutation = resolve(
        [edit("patch", "x.diff")], Files({"x.diff": patch, "old.txt": "o\n", "r.txt": "r\n", "é": "1\n"})
    )
    assert mutation.files == {
        "new.txt": Change(None, b"n\n"),
        "old.txt": Change(b"o\n", None),
        "r.txt": Change(b"r\n", None),
        "s.txt": Change(None, b"s\n"),
        "é": Change(b"1\n", b"2\n"),
    }
    assert "--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1 @@\n+n\n" in mutation.diff


@pytest.mark.parametrize(
    ("patch", "before", "missing"),
    [
        (PATCH, "a\nx\nc\n", True),
        (PATCH, None, True),
        (None, "a\n", True),
        (PATCH, "x\na\nb\nc\na\nb\nc\n", False),
        (PATCH.replace("+B", "+b"), "a\nb\nc\n", False),
        ("--- /dev/null\n+++ b/m.txt\n@@ -0,0 +1 @@\n+n\n", "a\n", False),
        ("--- a/m.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", "a\nb\n", False),
    ],
)
def test_a_patch_that_does_not_fit(patch, before, missing):
    with pytest.raises(Stale, match=r"x\.diff") as raised:
        patched(patch, {"m.txt": before})
    assert raised.value.missing == missing


@pytest.mark.parametrize(
    "patch",
    ["", "words\n", HEAD, PATCH[:-3], PATCH + "+more\n", PATCH.encode("utf-16"), "Binary files a/x and b/x differ\n"],
)
def test_a_malformed_patch(patch):
    with pytest.raises(FalsifyError, match=r"x\.diff"):
        patched(patch, {"m.txt": "a\nb\nc\n"})
