"""Which edit is written for a line, a flag or a diff. No tests are run."""

import difflib

import pytest

from falsify import spec
from falsify.commands.authoring.add import AddRequest, add
from falsify.model import Edit, Project
from falsify.model.errors import FalsifyError

SOURCE = """\
class Cart:
    @cached
    def total(self, qty):
        if qty < 0:
            return 0
        with self.lock:
            self.flush()
            self.close()
        if qty < 0:
            raise Empty(code=1)
        if (
            self.open
            and all(item for item in self.items if item)
        ):
            log()
        return [1 if a else 2, 3 if b else 4]


def fee(qty):
    if qty < 0:
        return 0
    try:
        rates = {"a": 1, "b": 2}
    except KeyError:
        rates = None
    return qty * rates
"""
LONG = "self.open and all((item for item in self.items if item))"


def written(folder, **request):
    (folder / "cart.py").write_text(request.pop("source", SOURCE))
    project = Project(folder.resolve())
    added = add(project, AddRequest(folder, **request))
    assert added.mutant in spec.load(project)
    return added


def edit(kind, *args, scope=None, occurrence=None):
    return Edit(kind, args, "cart.py", scope, occurrence)


def diff_to(after, context=3):
    lines = difflib.unified_diff(SOURCE.splitlines(True), after.splitlines(True), "a/cart.py", "b/cart.py", n=context)
    return "".join(lines).encode()


@pytest.mark.parametrize(
    ("line", "given", "wanted"),
    [
        (9, {}, edit("delete_guard", "qty < 0", scope="Cart.total", occurrence=2)),
        (20, {}, edit("delete_guard", "qty < 0", scope="fee")),
        *((line, {}, edit("delete_guard", LONG)) for line in (11, 13, 14)),
        (16, {"occurrence": 2}, edit("delete_guard", "b")),
        (21, {"edit": ("delete", ("return 0",))}, edit("delete", "return 0", scope="fee")),
        (7, {"edit": ("stub", ("None",))}, edit("stub", "None", scope="Cart.total")),
        (7, {"edit": ("swap", ("self.flush()", "self.close()"))}, edit("swap", "self.flush()", "self.close()")),
        (9, {"edit": ("text", ("< 0", "< 1"))}, edit("text", "< 0", "< 1", scope="Cart.total", occurrence=2)),
    ],
)
def test_the_line_picks_the_match(tmp_path, line, given, wanted):
    assert written(tmp_path, target=f"cart.py:{line}", **given).mutant.edits == (wanted,)


def test_equal_guards_on_a_line_are_offered(tmp_path):
    with pytest.raises(FalsifyError, match="--occurrence 2  `b`"):
        written(tmp_path, target="cart.py:16")


@pytest.mark.parametrize(
    ("old", "new", "wanted"),
    [
        ("        if qty < 0:\n            raise Empty(code=1)\n", "", ("delete_guard", "qty < 0")),
        ("1 if a else 2", "2", ("delete_guard", "a")),
        (" if item)", ")", ("delete_guard", "item")),
        ("qty * rates", "qty + rates", ("replace", "qty * rates", "qty + rates")),
        ("code=1", "code=2", ("replace", "code=1", "code=2")),
        ("    @cached\n", "", ("delete", "@cached")),
        ("self.open\n            and ", "", ("delete", "self.open")),
        ('"a": 1, ', "", ("delete", "'a': 1")),
        ("log()", "pass", ("delete", "log()")),
        (
            "flush()\n            self.close",
            "close()\n            self.flush",
            ("swap", "self.flush()", "self.close()"),
        ),
        ("with self.lock:\n            self.flush()\n    ", "self.flush()\n", ("unwrap", "with self.lock")),
        (SOURCE.partition("def fee(qty):\n")[2], "    return 5\n", ("stub", "5")),
        ("class Cart:\n", "import os\nclass Cart:\n", ("patch", "mutants/cart-patch.diff")),
    ],
    ids=range(13),
)
@pytest.mark.parametrize("is_in_place", [False, True])
def test_a_diff_becomes_the_plainest_edit(tmp_path, old, new, wanted, is_in_place):
    after = SOURCE.replace(old, new)
    added = written(tmp_path, diff=diff_to(after), source=after if is_in_place else SOURCE)
    [found] = added.mutant.edits
    assert (found.kind, *found.args) == wanted
    assert bool(added.in_place) == is_in_place


def test_a_guess_that_gives_another_tree_is_not_written(tmp_path):
    after = SOURCE.replace("        if qty < 0:\n            raise Empty(code=1)\n", "        log(qty)\n")
    assert written(tmp_path, diff=diff_to(after)).mutant.edits[0].kind == "replace"


def test_the_same_break_is_not_added_twice(tmp_path):
    first = written(tmp_path, target="cart.py:20")
    assert written(tmp_path, target="cart.py", edit=("delete_guard", ("qty<0",)), occurrence=3)[:2] == (first[0], False)


def test_a_new_mutant_runs_as_its_spec_says_and_avoids_a_default_claim(tmp_path):
    (tmp_path / "mutants").mkdir()
    text = 'env = { A = "1" }\nfalsifier = "t.py::x"\n[[mutant]]\nid = "a"\nfile = "cart.py"\ndelete = "log()"\n'
    (tmp_path / "mutants/cart.toml").write_text(text)
    mutant = written(tmp_path, target="cart.py:20").mutant
    assert (mutant.spec, mutant.suite.env, mutant.claim.is_pinned) == ("mutants/cart-2.toml", (("A", "1"),), False)
    assert (tmp_path / "mutants/cart.toml").read_text() == text


def test_a_spec_of_nothing_but_defaults_is_used(tmp_path):
    (tmp_path / "mutants").mkdir()
    (tmp_path / "mutants/cart.toml").write_text('suite = ["quick"]\n')
    assert written(tmp_path, target="cart.py:20").mutant.suite.args == ("quick",)
    assert (tmp_path / "mutants/cart.toml").read_text().startswith('suite = ["quick"]\n')
