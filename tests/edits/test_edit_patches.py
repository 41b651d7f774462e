import codecs

import pytest
from edit_support import Files, edit

from falsify.languages import FileChange, Stale, resolve
from falsify.model.errors import FalsifyError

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
        (HEAD + "@@ -1 +1 @@\n-a\n+A\n", b"a\na\n", b"A\na\n"),
        (HEAD + "@@ -2 +2,2 @@\n-b\n+x\n+y\n", b"a\nb\r\n", b"a\nx\r\ny\r\n"),
        (HEAD + "@@ -2,0 +3 @@\n+x\n", b"a\r\nb\r\n", b"a\r\nb\r\nx\r\n"),
        (HEAD + "@@ -1,0 +2 @@\n+x\n", b"a", b"a\nx\n"),
        (HEAD + "@@ -3,0 +4 @@\n+x\n", b"a\nb\nc", b"a\nb\nc\nx\n"),
        (HEAD + "@@ -0,0 +1 @@\n+x\n", b"", b"x\n"),
        (HEAD + "@@ -2 +2 @@\n-a\n+A\n@@ -3 +3 @@\n-b\n+B\n", b"b\n-\n-\na\nb\nb\n", b"b\n-\n-\nA\nB\nb\n"),
        (HEAD + "@@ -2 +2 @@\n-a\n+A\n@@ -3 +3 @@\n-b\n+B\n", b"b\na\n-\nb\n", b"b\nA\n-\nB\n"),
        (HEAD.encode() + b"@@ -1 +1 @@\n-\xe9\x85\n+\xe8\n", b"\xe9\x85\n", b"\xe8\n"),
    ],
)
def test_patch(patch, before, expected):
    assert patched(patch, {"m.txt": before}) == {"m.txt": expected}


@pytest.mark.parametrize(
    ("old", "new", "files", "changed"),
    [
        ("m.txt.orig", "m.txt", ["m.txt.orig", "m.txt"], "m.txt"),
        ("m.txt", "edited.txt", ["m.txt", "edited.txt"], "m.txt"),
        ("a/d/m.txt", "b/d/m.txt", ["a/d/m.txt", "d/m.txt"], "d/m.txt"),
        ("old/m.txt", "new/m.txt", ["old/m.txt", "m.txt"], "old/m.txt"),
        ("d/m.txt", "d/m.txt", ["d/m.txt", "m.txt"], "d/m.txt"),
        ("a/m.txt", "b/n.txt", ["a/m.txt", "m.txt"], "a/m.txt"),
        ("/tmp/m.txt", "m.txt", ["/tmp/m.txt", "m.txt"], "m.txt"),
        ("../m.txt", "m.txt", ["../m.txt", "m.txt"], "m.txt"),
    ],
)
def test_which_file_a_header_means(old, new, files, changed):
    patch = f"--- {old}\n+++ {new}\n@@ -1 +1 @@\n-a\n+b\n"
    assert patched(patch, dict.fromkeys(files, "a\n")) == {changed: b"b\n"}


@pytest.mark.parametrize("epoch", ["1970-01-01 00:00:00 +0000", "1969-12-31 19:00:00 -0500"])
def test_diff_marks_an_absent_file_with_the_epoch(epoch):
    now = "2020-01-01 00:00:00 +0000"
    adds, empties = "@@ -0,0 +1 @@\n+a\n", "@@ -1 +0,0 @@\n-a\n"

    def head(old, new):
        return f"--- a/m.txt\t{old}\n+++ b/m.txt\t{new}\n"

    assert patched(head(epoch, now) + adds, {}) == {"m.txt": b"a\n"}
    assert patched(head(now, epoch) + empties, {"m.txt": "a\n"}) == {"m.txt": None}
    assert patched(head(now, now) + empties, {"m.txt": "a\n"}) == {"m.txt": b""}
    assert patched(head(epoch, epoch) + "@@ -1 +1 @@\n-a\n+b\n", {"m.txt": "a\n"}) == {"m.txt": b"b\n"}


def test_a_copy_keeps_its_source():
    patch = "diff --git a/r.txt b/s.txt\ncopy from r.txt\ncopy to s.txt\n"
    assert patched(patch, {"r.txt": "r\n"}) == {"s.txt": b"r\n"}


def test_a_binary_change_from_git_is_refused():
    with pytest.raises(FalsifyError, match="is binary"):
        patched("diff --git a/x b/x\nindex 1..2 100644\nBinary files a/x and b/x differ\n", {"x": "a"})


def test_a_link_is_not_written_as_a_file():
    with pytest.raises(FalsifyError, match="a link or a submodule"):
        patched("diff --git a/x b/x\nnew file mode 120000\n--- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n+y\n", {})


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
        "new.txt": FileChange(None, b"n\n"),
        "old.txt": FileChange(b"o\n", None),
        "r.txt": FileChange(b"r\n", None),
        "s.txt": FileChange(None, b"s\n"),
        "é": FileChange(b"1\n", b"2\n"),
    }
    assert "--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1,1 @@\n+n\n" in mutation.diff


@pytest.mark.parametrize(
    ("patch", "before", "missing"),
    [
        (PATCH, "a\nx\nc\n", True),
        (PATCH, "a \nb\nc\n", True),
        (HEAD + "@@ -5,0 +6 @@\n+x\n", "a\n", True),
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
    assert ("`git diff --relative`" if patch else "its path") in raised.value.fix


@pytest.mark.parametrize(
    ("before", "excerpt"),
    [("x\na\nb\nc\na\nb\nc\n", "1. line 2\n2. line 5"), ("x\ny\na\nb b\nc\nz\n", "3 | a\n4 | b b\n5 | c")],
)
def test_a_hunk_that_does_not_fit_shows_where_it_might_go(before, excerpt):
    with pytest.raises(Stale, match="Hunk 1 of") as raised:
        patched(PATCH, {"m.txt": before})
    assert raised.value.excerpt == excerpt


def test_a_patch_may_change_only_layout_after_another_edit():
    files = Files({"m.py": "a = 1\n", "x.diff": "--- a/m.py\n+++ b/m.py\n@@ -1 +1 @@\n-a = 2\n+a = (1)\n"})
    assert resolve([edit("replace", "1", "2"), edit("patch", "x.diff")], files).files["m.py"].after == b"a = (1)\n"


def test_a_patch_that_adds_nothing_to_an_earlier_edit():
    files = Files({"m.txt": "z\nb\nc\n", "x.diff": PATCH.replace("+B", "+b")})
    with pytest.raises(Stale, match=r"x\.diff` changes nothing"):
        resolve([edit("text", "z", "a", file="m.txt"), edit("patch", "x.diff")], files)


@pytest.mark.parametrize(
    "patch",
    ["", "words\n", HEAD, PATCH[:-3], PATCH + "+more\n", PATCH.encode("utf-16"), "Binary files a/x and b/x differ\n"],
)
def test_a_malformed_patch(patch):
    with pytest.raises(FalsifyError, match=r"x\.diff"):
        patched(patch, {"m.txt": "a\nb\nc\n"})
