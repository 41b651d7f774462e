"""What `discover` chooses, prints and writes."""

import re
import subprocess
import sys

import pytest
from discover_support import discover, guards, project
from support import NEGATIVE


def test_the_report_leads_with_guards_and_has_one_finding_a_line(shop):
    done = shop.run("discover")
    assert done.status == 1
    assert done.out.startswith("falsify discover: 1 unpinned guard, ")
    lines = re.findall(r"catches it: falsify add src/shop/cart.py:(\d)", done.out)
    assert lines[0] == "4"
    assert len(set(lines)) == len(lines) > 1
    for expected in ("-    if qty > 99:", "condition was never true", "never reached", "no assertion noticed"):
        assert expected in done.out


def test_write_saves_caught_guards_once_and_check_proves_them(shop):
    (shop.root / "mutants/cart.toml").unlink()
    shop.edit("src/shop/cart.py", "qty = 99", "qty = 99  # pragma: no mutate")
    first = discover(shop, "--write")
    assert [(each["line"], each["state"]) for each in first.json["saved"]] == [(2, "written")]
    assert [(row["verdict"], row["failed"]) for row in shop.check().rows.values()] == [("proved", [NEGATIVE])]
    written = shop.read("mutants/cart.toml")
    assert [each["state"] for each in discover(shop, "--write").json["saved"]] == ["declared"]
    assert shop.read("mutants/cart.toml") == written


def test_write_widens_the_suite_where_one_file_is_not_enough(box):
    first = "import lib\ndef test_calls():\n    lib.seen = lib.f(1)\n"
    second = {"tests/test_more.py": "import lib\ndef test_looks():\n    assert lib.seen == 1\n"}
    discover(project(box, "def f(a):\n    if a:\n        return a\n", first, **second), "--write")
    [row] = box.check().rows.values()
    assert (row["verdict"], row["suite"]) == ("proved", ["tests/test_lib.py", "tests/test_more.py"])


def test_write_refuses_a_guard_that_only_a_fixture_catches(box):
    tests = "import lib, pytest\n@pytest.fixture\ndef value():\n    assert lib.g(1)\ndef test_uses(value):\n    pass\n"
    [saved] = discover(project(box, "def g(b):\n    if b:\n        return b\n", tests), "--write").json["saved"]
    assert (saved["state"], "wrong-reason" in saved["cause"]) == ("refused", True)
    assert not (box.root / "mutants").exists()


def test_since_keeps_to_lines_changed_after_the_merge_base(box):
    old = "def f(a, b, c):\n    assert a\n    assert b\n    assert c\n"
    tests = "import lib, moved, new\ndef test_nothing():\n    assert lib\n"
    project(box, old, tests, **{"before.py": "def g(kept):\n    assert kept\n"}).commit()
    box.git("checkout", "-qb", "topic")
    box.edit("lib.py", "assert a", "assert a.committed")
    box.git("mv", "before.py", "moved.py")
    box.commit()
    box.git("checkout", "-q", "main")
    box.edit("lib.py", "assert b", "assert b.on_main")
    box.commit()
    box.git("checkout", "-q", "topic")
    assert (discover(box, "--since", "HEAD").json["mutants"], box.run("discover", "--since", "no").status) == ([], 2)
    box.edit("lib.py", "assert c", "assert c.edited")
    box.write({"new.py": "def h(untracked):\n    assert untracked\n"})
    assert set(guards(discover(box, "--since", "main"))) == {"a.committed", "c.edited", "untracked"}


def test_the_default_leaves_out_tests_ignored_files_and_the_copy_of_mutmut(box):
    code = "def f(a):  # pragma: no mutate\n    assert a\n"
    tests = "import lib\ndef test_f():\n    assert lib.f(1) is None\n"
    others = ["conftest.py", "setup.py", "tests/helper.py", "made/out.py", "mutants/lib.py"]
    project(box, code, tests, **dict.fromkeys(others, code))
    box.write({"mutants/tests/test_lib.py": tests, ".gitignore": "made/\n", "broken.py": "def ("}).commit()
    found = (done := discover(box)).json
    assert [(row["file"], row["verdict"]) for row in found["mutants"]] == [("lib.py", "survived")]
    assert (done.status, [entry["file"] for entry in found["unjudged"]]) == (3, ["broken.py"])


def test_the_printed_commands_declare_the_same_mutants(box):
    code = """
def f(a, b):
    if a: return [-1, -1] if b else g("it's $HOME \x1b\\n")
def g(c):
    match c:
        case A(): pass
        case B(): pass
"""
    project(box, "", "import app\ndef test_f():\n    assert app\n", **{"a dir/-odd.py": code, "app.py": ""}).commit()
    rows = discover(box, "./-odd.py", "--suite", "tests", cwd=box.root / "a dir").json["mutants"]
    chosen = {(row["line"], row["edit"]["kind"], row["edit"]["args"][0]): row for row in rows}.values()
    assert len(chosen) >= 6 and all(row["command"].isprintable() for row in rows)
    script = f'set -e\nfalsify() {{ "{sys.executable}" -m falsify "$@" --no-pin; }}\n'
    script += "\n".join(row["command"] for row in chosen)
    subprocess.run(["bash", "-c", script], cwd=box.root / "a dir", env=box.env, check=True, capture_output=True)
    declared = box.run("list", "--diff", "--format", "json").json["mutants"]
    assert [row["diff"] for row in declared] == [row["diff"] for row in chosen]


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_users_text_stays_text(box, form):
    code = 'def f(a):\n    assert a in "\x1b[2J```<b>@all"  # ```\n'
    project(box, code, "import lib\ndef test_f():\n    lib.f('')\n")
    out = box.run("discover", "--format", form).out
    assert "\x1b" not in out and "<b>@all" in out
    if form == "markdown":
        from markdown_it import MarkdownIt

        assert "<b>" not in MarkdownIt().render(out)


@pytest.mark.parametrize(
    ("args", "advice"),
    [
        (["src/shop/kart.py"], "Did you mean `src/shop/cart.py`?"),
        (["pytest.ini"], "is in no language"),
        (["tests"], "no source files apart from tests"),
        ([".."], "outside the project"),
        (["--suite", "tets"], "no such file or folder"),
    ],
)
def test_bad_input_exits_2(shop, args, advice):
    done = shop.run("discover", *args)
    assert (done.status, advice in done.err) == (2, True), done.err


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({"mutmut/__init__.py": ""}, "cannot use this mutmut's table"),
        ({"sitecustomize.py": "import sys\nsys.modules['mutmut'] = None\n"}, "needs mutmut"),
    ],
)
def test_an_unusable_mutmut_gets_advice(shop, files, advice):
    shop.write({f"../shadow/{name}": text for name, text in files.items()})
    done = shop.run("discover", PYTHONPATH=str(shop.root.parent / "shadow"))
    assert (done.status, advice in done.err, "pip install" in done.err) == (2, True, True), done.err


ONE_OF_EACH = "def f(a, b):  # pragma: no mutate\n    assert a\n    assert b\n"
TESTS_A = "import lib, pytest\ndef test_a():\n    pytest.raises(AssertionError, lib.f, 0, 1)\n"


def test_verdicts_are_reused_until_a_test_is_added_and_shards_merge(box):
    project(box, ONE_OF_EACH, TESTS_A)
    for part in (1, 2):
        (box.folder / f"{part}.json").write_text(discover(box, "--shard", f"{part}/2").out)
    merged = box.run("report", box.folder / "1.json", box.folder / "2.json", "--format", "json")
    again = discover(box)
    assert guards(merged) == guards(again) == {"a": "caught", "b": "survived"}
    assert all(row["cached"] for row in again.json["mutants"])
    box.write({"tests/test_more.py": TESTS_A.replace("0, 1", "1, 0")})
    assert guards(discover(box)) == {"a": "caught", "b": "caught"}


def test_a_budget_that_runs_out_says_what_is_not_judged(box):
    done = discover(project(box, ONE_OF_EACH, "def test_slow():\n    __import__('time').sleep(99)\n"), "--budget", 1)
    assert (done.status, done.json["mutants"], len(done.json["pending"])) == (3, [], 2)


def test_the_code_to_mutate_may_follow_the_suite(box):
    project(box, ONE_OF_EACH, TESTS_A, **{"other.py": "assert box\n", "tests/test_b.py": ""})
    found = discover(box, "--suite", "tests/test_lib.py", "tests/test_b.py", "lib.py").json
    assert found["suite"] == ["tests/test_lib.py", "tests/test_b.py"]
    assert {row["file"] for row in found["mutants"]} == {"lib.py"}
