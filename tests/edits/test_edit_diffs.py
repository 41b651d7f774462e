"""The diff that is shown for a mutant."""

import difflib
import os
import re
import subprocess

import pytest
from edit_support import Files, edit
from hypothesis import given, settings
from hypothesis import strategies as st

from falsify.commands.authoring import diffs
from falsify.languages import resolve
from falsify.languages.diff import changed_ranges, of_files, unified
from falsify.model import Project
from falsify.model.contents import WithMode
from falsify.scratch.sources import Folder

LINES = [f"line {number} \n" for number in range(30)]


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(st.dictionaries(st.integers(0, len(LINES) - 1), st.integers(0, 2), min_size=1, max_size=4))
def test_it_is_difflibs_where_no_line_repeats(changes):
    new = [
        each
        for at, line in enumerate(LINES)
        for each in ([f"new {at} {n}\n" for n in range(changes[at])] if at in changes else [line])
    ]
    assert re.sub(",1 ", " ", unified("m", "".join(LINES), "".join(new))) == "".join(
        difflib.unified_diff(LINES, new, "a/m", "b/m")
    )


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


def test_a_long_file_has_only_its_changes():
    old = [str(number) for number in range(1000)]
    new = ["first", *old[1:500], "in", "the middle", *old[500:-1]]
    assert changed_ranges(old, new) == [(0, 1, 0, 1), (500, 500, 500, 502), (999, 1000, 1001, 1001)]


def test_common_lines_that_are_in_step_are_not_called_changed():
    assert changed_ranges(["-", "a", *"xy" * 200, "a"], ["-", "b", *"xy" * 200, "b"]) == [
        (1, 2, 1, 2),
        (402, 403, 402, 403),
    ]
    assert changed_ranges(["a", *"xy" * 200], [*"xy" * 200, "b", "b"]) == [(0, 401, 0, 402)]


def test_only_lf_ends_a_line():
    assert unified("m", "a\rb\n", "c\n") == "--- a/m\n+++ b/m\n@@ -1,1 +1,1 @@\n-a\rb\n+c\n"


BOM = b"\xef\xbb\xbf"
PLAIN = {
    "crlf.py": (b"a\r\nb\r\nc\r\n", b"a\r\nB\r\nc\r\n"),
    "endings.txt": (b"a\r\nb\n", b"a\nb\r\n"),
    "unended.txt": (b"a\nb", b"A\nb"),
    "ended.txt": (b"a", b"a\n"),
    "bom.py": (BOM + b"a\nb\n", BOM + b"A\nb\n"),
    "bom.txt": (BOM + b"a\nb\n", BOM + b"a\nB\n"),
    "repeats.txt": (b"a\n" * 20, b"a\n" * 21),
    "new.txt": (None, b"a\r\n"),
    "gone.txt": (b"-- a\n", None),
    "emptied.txt": (b"a\n", b""),
    **dict.fromkeys(["a b.txt", "é ü.txt", 'quote"\\.txt', "tab\tline\n", "x b/y ", "-2020-01-01"], (b"a\n", b"b\n")),
}
NEEDING_GIT_HEADERS = {
    "new empty": (None, b""),
    "gone empty": (b"", None),
    "new.sh": (None, WithMode(b"a\n", 0o755)),
    "mode only.sh": (b"a\n", WithMode(b"a\n", 0o755)),
    "was.sh": (WithMode(b"a\n", 0o755), WithMode(b"b\n", 0o644)),
}


def git(folder, *args, stdin=b""):
    env = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    return subprocess.run(["git", *args], cwd=folder, input=stdin, env=env, check=True, stdout=subprocess.PIPE).stdout


def write(folder, files):
    for path, data in files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).unlink(missing_ok=True)
        if data is not None:
            (folder / path).write_bytes(data)
            (folder / path).chmod(getattr(data, "mode", 0o644))


@pytest.mark.parametrize("files", [PLAIN, PLAIN | NEEDING_GIT_HEADERS], ids=["plain", "modes"])
def test_git_applies_a_diff_and_so_does_a_patch_edit(tmp_path, files):
    patch = of_files(files).encode()
    write(tmp_path, {"x.diff": patch} | {path: before for path, (before, _) in files.items()})
    folder = Folder(tmp_path, tmp_path)
    wanted = {path: after for path, (_, after) in files.items()}
    assert {path: after for path, (_, after) in resolve([edit("patch", "x.diff")], folder).files.items()} == wanted

    git(tmp_path, "init", "-q")
    git(tmp_path, "apply", stdin=patch)
    for path, after in wanted.items():
        assert folder.read(path) == (None if after is None else bytes(after))
        assert folder.mode(path) & 0o100 == getattr(after, "mode", 0) & 0o100


@pytest.mark.parametrize("setting", ["diff.renames", "diff.mnemonicPrefix", "diff.noprefix"])
def test_gits_own_diff_is_read_whatever_its_prefixes(tmp_path, setting):
    script = b"#!/bin/sh\necho moved\n"
    files = {path: pair for path, pair in (PLAIN | NEEDING_GIT_HEADERS).items() if path != "gone empty"}
    files |= {"old name.sh": (WithMode(script, 0o755), None), "a/new name.sh": (None, WithMode(script, 0o755))}
    before, after = ({path: pair[side] for path, pair in files.items()} for side in (0, 1))
    git(tmp_path, "init", "-q")
    write(tmp_path, before)
    git(tmp_path, "add", ".")
    tree = git(tmp_path, "write-tree").strip()
    write(tmp_path, after)
    git(tmp_path, "add", ".")
    patch = git(tmp_path, "-c", f"{setting}=true", "-c", "core.quotePath=false", "diff", "--cached", tree)
    write(tmp_path, {"x.diff": patch} | before)
    mutation = resolve([edit("patch", "x.diff")], Folder(tmp_path, tmp_path))
    assert {path: change.after for path, change in mutation.files.items()} == after


def test_a_mode_outlasts_a_later_edit():
    files = Files({"m.txt": "a\n", "x.diff": "diff --git a/m.txt b/m.txt\nold mode 100644\nnew mode 100755\n"})
    mutation = resolve([edit("patch", "x.diff"), edit("text", "a", "b", file="m.txt")], files)
    assert mutation.files["m.txt"].after == WithMode(b"b\n", 0o755)


@pytest.mark.parametrize("hashing", ["sha1", "sha256"])
def test_an_edit_that_is_still_in_the_tree_is_seen_there(tmp_path, hashing):
    git(tmp_path, "init", "-q", f"--object-format={hashing}")
    write(tmp_path, {"m.txt": b"a\n"})
    git(tmp_path, "add", ".")
    write(tmp_path, {"m.txt": b"a\nb\n"})
    patch = git(tmp_path, "diff")
    assert diffs.read(Project(tmp_path), patch).is_in_place
    write(tmp_path, {"m.txt": b"a\n"})
    assert not diffs.read(Project(tmp_path), patch).is_in_place
