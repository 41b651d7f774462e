"""Links beside the project that lead back into it."""


def test_a_write_through_one_stays_in_the_copy(shop):
    links = {"current": "project", "inner": shop.root / "tests", "above": "."}
    for name, target in links.items():
        (shop.root.parent / name).symlink_to(target)
    write = "touch ../current/a ../inner/b ../above/project/c && ls a tests/b c"
    shop.edit("tests/test_cart.py", "== 10", f"== 10\n    assert __import__('os').system({write!r}) == 0")
    assert shop.check().verdicts == {"guard": "proved"}
