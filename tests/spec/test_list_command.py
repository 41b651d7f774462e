"""`falsify list`, as it is typed."""

from support import GUARD, NEGATIVE

STALE = f'id = "old"\ndelete_guard = "qty > 98"\nfalsifier = "{NEGATIVE}"'
UNVIABLE = 'id = "broken"\ntext = { from = "return 0", to = "return (" }'
UNPINNED = 'id = "loose"\ndelete_guard = "qty > 99"'


def test_it_shows_each_edit_and_writes_nothing(shop):
    shop.spec(GUARD, UNPINNED)
    before = shop.contents()
    done = shop.run("list", "--diff", cwd=shop.root / "src")
    assert done.status == 0
    for words in ("delete guard `qty < 0` (`cart.py:2`)", NEGATIVE, "-    if qty < 0:", "falsify pin"):
        assert words in done.out
    assert done.out.endswith("2 mutants: 1 ready, 1 unpinned\n")
    assert shop.contents() == before


def test_a_stale_edit_shows_the_nearest_code(shop):
    done = shop.spec(GUARD, STALE).run("list", "old")
    assert done.status == 1
    assert done.out.startswith("old (mutants/cart.toml): stale\n")
    assert "qty > 99" in done.out
    assert "Fix: " in done.out


def test_json(shop):
    done = shop.spec(GUARD, UNVIABLE, UNPINNED).run("-C", shop.root, "list", "--format", "json", cwd=shop.folder)
    assert done.status == 1
    assert [row["state"] for row in done.rows.values()] == ["ready", "unviable", "unpinned"]
    assert done.rows["guard"]["sites"][0]["line"] == 2


def test_users_text_stays_text(shop):
    shop.spec('id = "a|<b>"\ntext = { from = "return 0", to = "return 1  # \\u001b[2J" }\nfalsifier = "t.py::a[|]"')
    text, markdown = (shop.run("list", "--diff", "--format", name).out for name in ("text", "markdown"))
    assert "\x1b" not in text + markdown
    assert "\\x1b[2J" in text
    assert "| `a\\|<b>` | ready |" in markdown
    assert "| `t.py::a[\\|]` |" in markdown


def test_a_bad_spec_exits_2(shop):
    done = shop.spec(GUARD + '\nfail_with = "x"').run("list")
    assert (done.status, done.out) == (2, "")
    assert done.err == (
        "falsify: error: mutants/cart.toml:7: mutant `guard`: unknown key `fail_with`. Did you mean `fails_with`?\n"
    )


def test_a_patch_may_not_reach_outside(shop):
    diff = "--- a/../outside.txt\n+++ b/../outside.txt\n@@ -1 +1 @@\n-a\n+b\n"
    done = shop.write({"../outside.txt": "a\n", "mutants/x.diff": diff}).spec('id = "m"\npatch = "x.diff"').run("list")
    assert done.status == 2
    assert "mutants/cart.toml: mutant `m`: " in done.err


def test_an_ignored_spec_is_warned_of_on_standard_error(shop):
    shop.write({".gitignore": "mutants/\n"}).commit()
    done = shop.run("list", "--format", "json")
    assert (done.status, list(done.rows)) == (0, ["guard"])
    assert "warning: git ignores mutants/cart.toml" in done.err
