import codecs

import pytest
from edit_support import after, edit, mutate, stale

from falsify.languages import decode, is_python
from falsify.model.errors import FalsifyError

LATIN = "# coding: latin-1\nx = 'pâté' + a\n".encode("latin-1")


@pytest.mark.parametrize(
    ("path", "data", "old", "new", "expected"),
    [
        ("m.c", b"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\nc\r\n"),
        ("m.c", b"a\r\nb\n", "\nb", "", b"a\n"),
        ("m.c", codecs.BOM_UTF8 + b"a", "a", "é", codecs.BOM_UTF8 + "é".encode()),
        ("m.c", b"a\nb\r\n", "b", "x\ny", b"a\nx\r\ny\r\n"),
        ("m.c", b"a\r\nb", "b", "x\ny", b"a\r\nx\r\ny"),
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


def test_text_stays_within_its_scope():
    code = "def f():\n    return 1\nn = 1\n"
    assert after(code, edit("text", "1", "2", scope="f")) == "def f():\n    return 2\nn = 1\n"


def test_all_takes_overlapping_text_from_the_left():
    assert after("aaa", edit("text", "aa", "b", file="m.txt", occurrence="all")) == "ba"


def test_text_may_follow_an_edit_that_breaks_the_syntax():
    assert after("f(a)\n", edit("text", "(", "["), edit("text", ")", "]")) == "f[a]\n"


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


def test_an_encoding_that_would_change_other_bytes_is_refused():
    data = b"# coding: cp932\nx = '\x87\x90', a\n"
    assert "bytes outside the edit" in stale(data, edit("replace", "a", "b")).cause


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


def test_the_diff_is_unified_with_the_files_own_endings():
    diff = mutate(b"1\r\n2\r\n3\r\n4\r\n5", edit("text", "5", "6", file="m.txt")).diff
    ending = "\\ No newline at end of file\n"
    assert diff == f"--- a/m.txt\n+++ b/m.txt\n@@ -2,4 +2,4 @@\n 2\r\n 3\r\n 4\r\n-5\n{ending}+6\n{ending}"


def test_the_diff_of_a_long_repetitive_file_has_only_the_changes():
    diff = mutate("a\n" + "-\n" * 20_000 + "a\n", edit("text", "a", "b", file="m.txt", occurrence="all")).diff
    assert diff.count("\n") == 14
