"""A verdict does not depend on the route, on the number of jobs, or on the parts that only Linux has."""

from typing import get_args

import pytest

from falsify.model.receipt import Verdict

SOURCE = """
    import os, time

    LIMIT = 10
    UNUSED = 20

    def clamp(n):
        if n < 0:
            return 0
        if n > 1000:
            return 1000
        return min(n, LIMIT)

    def idle(n):
        return n + 1

    def label(n):
        text = "item"
        note = f"{text} {n}"
        return text

    def shared():
        return "both"

    def ready():
        return "set up"

    def leave(safe):
        if not safe:
            os._exit(0)

    def wait(done):
        if not done:
            time.sleep(99)

    def rate(cached):
        if cached:
            return 1
        with open(os.environ["CALLS"], "a+") as calls:
            calls.write(".")
            return 1 + calls.tell() % 2
"""
TESTS = """
    import pytest
    from shop import cart

    @pytest.fixture
    def ready():
        assert cart.ready() == "set up"

    def test_negative(): assert cart.clamp(-1) == 0
    def test_limit(): assert cart.clamp(50) == 10
    def test_label(): assert cart.label(1) == "item"
    def test_one(): assert cart.shared() == "both"
    def test_other(): assert cart.shared() == "both"
    def test_fixture(ready): pass
    def test_leave(): cart.leave(True)
    def test_wait(): cart.wait(True)
    def test_rate(): assert cart.rate(True) == 1
    @pytest.mark.skip
    def test_skipped(): pass
"""
# A thread rules the warm route out, and leaves the fork of a process that has imported only pytest.
CONFTEST = """
    import os, threading
    if "THREAD" in os.environ:
        threading.Thread(target=threading.Event().wait, daemon=True).start()
"""
MUTANTS = {
    # id: (the edit, the falsifier, the verdict, the kind of survivor, the tests that fail)
    "in-a-body": ('delete_guard = "n < 0"', "negative", "proved", None, ["negative"]),
    "at-import": ('replace = { from = "10", to = "11" }', "limit", "proved", None, ["limit"]),
    "never-true": ('delete_guard = "n > 1000"', "limit", "survived", "never-true", []),
    "not-reached": ('replace = { from = "n + 1", to = "n" }', "limit", "survived", "not-reached", []),
    "unnoticed": ('replace = { from = "note = ...", to = "note = 1" }', "label", "survived", "unnoticed", []),
    "unused-constant": ('replace = { from = "20", to = "21" }', "limit", "survived", "unnoticed", []),
    "no-match": ('delete_guard = "n < -5"', "negative", "stale", None, []),
    "skipped": ('delete_guard = "n < 0"', "skipped", "baseline-red", None, []),
    "typo": ('replace = { from = "min(...)", to = "n.bit_lenght()" }', "limit", "unviable", None, ["limit"]),
    "exit": ('replace = { from = "not safe", to = "safe" }', "leave", "crashed", None, []),
    "hang": ('replace = { from = "not done", to = "done" }\ntimeout = 4', "wait", "timeout", None, []),
    "unloaded": ('file = "src/shop/old.py"\nreplace = { from = "1", to = "2" }', "limit", "not-loaded", None, []),
    "chance": ('delete_guard = "cached"', "rate", "flaky", None, None),
    "other-test": ('delete_guard = "n < 0"', "limit", "wrong-test", None, ["negative"]),
    "two-tests": ('in = "shared"\nstub = "None"', "one", "extra-failures", None, ["one", "other"]),
    "in-a-fixture": ('in = "ready"\nstub = "None"', "fixture", "wrong-reason", None, ["fixture"]),
}
WAYS = {
    "swap": ((), {}),
    "fork": ((), {"THREAD": "1"}),
    "fresh": (("--isolation", "fresh"), {}),
    "portable": ((), {"FALSIFY_PORTABLE": "1"}),
}


def test_the_corpus_has_every_verdict():
    assert {verdict for _, _, verdict, _, _ in MUTANTS.values()} == set(get_args(Verdict))


@pytest.mark.parametrize(("way", "jobs"), [("swap", 1), ("swap", 2), ("fork", 1), ("fresh", 2), ("portable", 2)])
def test_every_way_of_running_gives_the_same_verdicts(shop, way, jobs):
    files = {"src/shop/cart.py": SOURCE, "src/shop/old.py": "A = 1", "tests/test_cart.py": TESTS}
    shop.write(files | {"conftest.py": CONFTEST}).spec(
        *(f'id = "{name}"\n{row[0]}\nfalsifier = "tests/test_cart.py::test_{row[1]}"' for name, row in MUTANTS.items())
    )
    flags, env = WAYS[way]
    rows = shop.check("--jobs", jobs, *flags, CALLS=str(shop.folder / "calls"), **env).rows
    for name, (_, _, verdict, survival, failed) in MUTANTS.items():
        row = rows[name]
        assert (name, row["verdict"], row["survival"]) == (name, verdict, survival), row["cause"]
        assert failed is None or row["failed"] == [f"tests/test_cart.py::test_{test}" for test in failed]
    route = "fresh" if way == "portable" else way
    assert rows["in-a-body"]["route"] == rows["never-true"]["route"] == route
