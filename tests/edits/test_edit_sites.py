"""A site covers the code that was named, and as little else as it can."""

import pytest
from edit_support import Files, edit, mutate

from falsify.languages import resolve
from falsify.model.receipt import Site


@pytest.mark.parametrize(
    ("code", "change", "span"),
    [
        ("t = (a\n  and b\n  and c)\n", edit("delete", "c"), (2, 8, 3, 8)),
        ("f(a,\n  b, c)\n", edit("delete", "b"), (2, 3, 2, 6)),
        ("try: a()\nexcept E: b()\nexcept F: c()\n", edit("delete", "except F"), (2, 14, 3, 14)),
        ("if c: x()\nelif d: y()\n", edit("delete_guard", "c"), (1, 1, 2, 3)),
        ("if a: w()\nelif c: x()\nelse: y()\n", edit("delete_guard", "c"), (2, 1, 3, 1)),
        ("match v:\n case (\n 1) if c: x()\n", edit("delete_guard", "c"), (3, 4, 3, 9)),
    ],
)
def test_the_site(code, change, span):
    [site] = mutate(code, change).sites
    assert (site.line, site.column, site.end_line, site.end_column) == span


def test_three_edits_keep_their_own_sites():
    edits = [edit("text", old, new) for old, new in (("a", "xxx"), ("b", "yy"), ("c", ""), ("d", "z"))]
    sites = mutate("a, b, [c], d\n", *edits).sites
    assert [(site.file, site.column, site.replacement) for site in sites] == [
        ("m.py", 1, "xxx"),
        ("m.py", 4, "yy"),
        ("m.py", 8, ""),
        ("m.py", 12, "z"),
    ]


def test_a_change_that_a_later_edit_undoes_has_no_site():
    edits = [edit("text", "a", "x"), edit("text", "b", "y"), edit("text", "x", "a")]
    assert [site.replacement for site in mutate("a, b\n", *edits).sites] == ["y"]


def test_files_that_come_and_go():
    patch = "diff --git a/e.txt b/f.txt\nrename from e.txt\nrename to f.txt\n"
    patch += "diff --git a/o.txt b/o.txt\ndeleted file mode 100644\n--- a/o.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-o\n"
    mutation = resolve([edit("patch", "x.diff")], Files({"x.diff": patch, "e.txt": "", "o.txt": "o\n"}))
    assert set(mutation.sites) == {
        Site("e.txt", 1, 1, 1, 1, ""),
        Site("f.txt", 1, 1, 1, 1, ""),
        Site("o.txt", 1, 1, 2, 1, ""),
    }
