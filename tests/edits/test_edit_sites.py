"""A site covers the code that was named, and as little else as it can."""

import pytest
from edit_support import edit, mutate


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
