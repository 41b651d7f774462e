"""`prove` clears a rewrite only if its inputs agree, and are sharp."""

import socket
from textwrap import indent

import pytest
from support import Sandbox

from falsify.inputs.sharpness import demands

# For each function: its old body, its new body, and what the one test asserts.
CHANGES = {
    "clean": (
        "kept = []\nfor name in x:\n    if name:\n        kept.append(name.title())\nreturn kept",
        "return [name.title() for name in x if name]",
        'clean(["ash"]) == ["Ash"]',
    ),
    "fare": (
        "if x >= 65:\n    return 5\nreturn 8",
        "return 5 if x > 65 else 8",
        "(fare(80), fare(30)) == (5, 8)",
    ),
    "size": (
        "if isinstance(x, str):\n    return len(x)\nreturn 0",
        "return len(x) if isinstance(x, (str, memoryview)) else 0",
        '(size("abc"), size(7)) == (3, 0)',
    ),
    "unreached": (
        "if isinstance(x, str):\n    return 1\nelse:\n    return x.other",
        "if isinstance(x, str):\n    return 1\nreturn x.other",
        'unreached("a") == 1',
    ),
    "spins": (
        "left = x\nwhile left > 0:\n    left -= 1\nreturn x",
        "left = x\nwhile left:\n    left -= 1\nreturn x",
        "spins(2) == 2",
    ),
    "extracted": (
        "return (x if x < 9 else 9) * 2",
        "return _capped(x) * 2",
        "extracted(2) == 4",
    ),
}
HELPER = "def _capped(x):\n    if x < 9:\n        return x\n    return 9\n"


def module(version):
    bodies = {name: change[version].replace("\n", "\n    ") for name, change in CHANGES.items()}
    return "".join(f"def {name}(x):\n    {body}\n\n\n" for name, body in bodies.items()) + HELPER * version


@pytest.fixture(scope="module")
def proved(tmp_path_factory):
    tests = "".join(f"\n\ndef test_{name}():\n    assert {change[2]}\n" for name, change in CHANGES.items())
    box = Sandbox(tmp_path_factory.mktemp("rewrites"))
    box.write({"lib.py": module(0), "test_lib.py": f"from lib import {', '.join(CHANGES)}\n{tests}"}).commit()
    box.write({"lib.py": module(1)})
    done = box.run("prove", "HEAD", "--format", "json")
    entries = {}
    for entry in done.json["account"]:
        entries.setdefault(entry.get("scope"), []).append(entry)
    statuses = {name: {entry["status"] for entry in found} for name, found in entries.items()}
    rows = {
        name: [done.rows[row] for entry in found for row in entry.get("rows", ())] for name, found in entries.items()
    }
    return statuses, rows


def test_a_rewrite_is_cleared_by_variations_of_a_weak_test(proved):
    assert proved[0]["clean"] == {"no-difference"}


def test_a_new_helper_is_cleared_with_its_caller(proved):
    assert proved[0]["extracted"] == {"no-difference"}
    assert "unpinned" not in proved[0]["_capped"]


def test_a_moved_boundary_is_shown(proved):
    assert proved[0]["fare"] == {"unpinned"}
    assert "fare(65)" in [row["difference"]["call"] for row in proved[1]["fare"] if row["difference"]]


@pytest.mark.parametrize(("name", "untried"), [("size", "`memoryview`"), ("unreached", "`return x.other`")])
def test_inputs_that_are_not_sharp_clear_nothing(proved, name, untried):
    assert "unpinned" in proved[0][name]
    assert any(untried in row["cause"].partition("pass as a rewrite")[2] for row in proved[1][name])


def test_a_version_that_alone_does_not_end_is_not_cleared(proved):
    assert proved[0]["spins"] == {"unpinned"}


def test_a_failure_beside_another_worker_catches_no_break(box):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    tests = f"""
        import socket, time, lib

        def test_sizes():
            with socket.create_server(("127.0.0.1", {port})):
                time.sleep(0.4)
            assert [size(x) for size in (lib.one, lib.two) for x in ("abc", 7)] == [3, 0, 3, 0]
    """
    old, new = (
        "".join(f"def {name}(x):\n{indent(body, '    ')}\n" for name in ("one", "two")) for body in CHANGES["size"][:2]
    )
    box.write({"lib.py": old, "test_lib.py": tests}).commit()
    done = box.write({"lib.py": new}).run("prove", "HEAD", "--format", "json", "--jobs", "2")
    assert {entry["scope"] for entry in done.json["account"] if entry["status"] == "unpinned"} == {"one", "two"}
    assert "no-difference" not in [entry["status"] for entry in done.json["account"]]


def function(path, body):
    return (
        f"def f(a, b):\n    {body}\n" if path == "m.py" else f"package m\n\nfunc F(a, b int) int {{\n\t{body}\n}}\n"
    ).encode()


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("m.py", "return a + 5", "return a + 7"),
        ("m.py", "return min(a, 1)", "return min(b, 1)"),
        ("m.py", "return a.strip()", "return a"),
        ("m.py", 'return f"{a + 1}"', 'return f"{a - 1}"'),
        ("m.go", "return a", "return Abs(a)"),
        ("m.go", "return a < b", "return a <= b"),
    ],
)
def test_a_small_change_has_the_other_version_as_a_break(path, old, new):
    versions = function(path, new), function(path, old)
    [hopeless] = demands(path, *versions).breaks
    assert hopeless.data in versions


def test_a_new_lock_cannot_be_tried():
    found = demands("m.py", function("m.py", "with LOCK:\n        a.add(b)"), function("m.py", "a.add(b)"))
    assert found.untried == "with LOCK:"


def test_only_a_part_that_runs_under_other_conditions_needs_breaks():
    old = function("m.py", "if a:\n        return 1\n    else:\n        b.close()")
    assert demands("m.py", function("m.py", "if a:\n        return 1\n    b.close()"), old).breaks == []
    old = function("m.py", "if a:\n        a.open()\n    else:\n        b.close()")
    assert demands("m.py", function("m.py", "if a:\n        a.open()\n    b.close()"), old).breaks


def test_an_import_is_tried_with_the_code_that_uses_it():
    before = b"from math import floor\ndef half(n):\n    return floor(n / 2)\n"
    after = b"def half(n):\n    return n // 2\n"
    assert not demands("lib.py", after, before).untried
    assert demands("lib.py", after, b"import patches\n" + before).untried == "import patches"
