"""`falsify add`, on small real projects."""

import os
import shutil

import pytest
from support import CART, NEGATIVE, TESTS

FILE = "src/shop/cart.py"


@pytest.fixture
def bare(shop):
    shutil.rmtree(shop.root / "mutants")
    return shop.write({"pyproject.toml": ""})


def test_a_line_becomes_a_proof_despite_unrelated_trouble(bare):
    bare.write(
        {
            "tests/test_abort.py": "import os\ndef test_it():\n    os._exit(1)\n",
            "tests/test_broken.py": "import missing\n",
            "tests/test_other.py": "import shop.cart\ndef test_it():\n    pass\n",
            "tests/test_red.py": "def test_it():\n    assert False\n",
        }
    )
    assert bare.run("add", "shop/cart.py:2", cwd=bare.root / "src").status == 0
    written = bare.read("mutants/cart.toml")
    assert written == (
        f'file = "{FILE}"\n\n[[mutant]]\nid = "total-qty-lt-0"\ndelete_guard = "qty < 0"\nfalsifier = "{NEGATIVE}"\n'
    )
    again = bare.run("add", FILE, "--delete-guard", "(qty<0)")
    assert (again.status, bare.read("mutants/cart.toml")) == (0, written)
    assert bare.check().verdicts == {"total-qty-lt-0": "proved"}


def test_a_survivor_stays_until_a_new_test_pins_it(bare):
    done = bare.run("add", f"{FILE}:4", "--id", "cap")
    assert done.status == 1 and "never true" in done.out and "`falsify pin cap`" in done.out
    bare.write({"tests/test_cap.py": "from shop.cart import *\ndef test_cap():\n    assert total(1, 100) == 99\n"})
    assert bare.run("pin", "--format", "json").rows["cap"]["failed"] == ["tests/test_cap.py::test_cap"]


def test_code_that_runs_only_at_import_in_a_subprocess_is_found(bare):
    test = """
        import subprocess, sys
        def test_it():
            assert subprocess.check_output([sys.executable, "src/shop/tool.py"]) == b"7\\n"
    """
    bare.write({"src/shop/tool.py": "LIMIT = 7\nprint(LIMIT)\n", "tests/test_script.py": test})
    [row] = bare.run("add", "src/shop/tool.py:1", "--replace", "7", "8", "--format", "json").rows.values()
    assert (row["action"], row["suite"]) == ("pinned", ["tests/test_script.py"])


def test_a_large_project_runs_only_the_likely_files(bare):
    marker = bare.folder / "ran"
    many = (
        f"import pytest\n@pytest.mark.parametrize('n', range(150))\ndef test_it(n):\n    open({str(marker)!r}, 'w')\n"
    )
    bare.write({"tests/test_many.py": many})
    assert bare.run("add", f"{FILE}:2").status == 0
    assert not marker.exists()


def test_a_red_file_that_reaches_the_code_is_not_a_survival(bare):
    bare.write({"tests/test_cart.py": f"{TESTS}\ndef test_red():\n    assert False\n"})
    done = bare.run("add", f"{FILE}:2")
    assert done.status == 3 and "test_red" in done.out


def test_an_edit_that_is_still_in_place_is_written_and_not_run(bare):
    bare.commit()
    edited = CART.replace("    if qty < 0:\n        return 0\n", "")
    bare.write({FILE: edited})
    done = bare.run("add", "--diff", "-", stdin=bare.git("diff") + "\n")
    assert done.status == 3 and f"git restore -- {FILE}" in done.out
    assert bare.read(FILE) == edited
    assert 'delete_guard = "qty < 0"' in bare.read("mutants/cart.toml")


def test_a_diff_with_no_structural_form_is_kept_as_a_patch(bare):
    bare.commit()
    bare.write({FILE: "ZERO = 1\n" + CART.replace("return 0", "return ZERO")})
    (bare.folder / "edit.diff").write_text(bare.git("diff") + "\n")
    bare.write({FILE: CART})
    assert bare.run("add", "--diff", bare.folder / "edit.diff", "--id", "zero").status == 0
    assert 'patch = "zero.diff"' in bare.read("mutants/cart.toml")
    assert bare.check().verdicts == {"zero": "proved"}


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ([f"{FILE}:6"], 2, "line 4: `qty > 99`"),
        (["src/shop/cat.py:2"], 2, f"Did you mean `{FILE}`"),
        ([FILE, "--replace", "qty", "1"], 2, "`--occurrence`"),
        ([f"{FILE}:2", "--spec", "../out.toml"], 2, "would not be read as a spec"),
        ([f"{FILE}:3", "--replace", "return 0", "break"], 1, "unviable"),
        (["--diff", "-"], 2, "the diff is empty"),
    ],
)
def test_a_mistake_is_explained_and_nothing_is_written(bare, words, status, said):
    before = bare.contents()
    done = bare.run("add", *words)
    assert (done.status, bare.contents()) == (status, before)
    assert said in done.err


def test_another_runner_is_taken_from_the_spec(box):
    spec = 'file = "limit.txt"\nrunner = { test = ["sh", "test.sh"], results = "tap" }\n'
    script = "echo 1..1\ngrep -q 99 limit.txt && echo 'ok 1 - limit' || echo 'not ok 1 - limit'\n"
    box.write({"limit.txt": "99\n", "test.sh": script, "mutants/limit.toml": spec})
    assert box.run("add", "limit.txt", "--text", "99", "1", "--spec", "limit", "--id", "low").status == 0
    assert box.read("mutants/limit.toml").endswith('falsifier = "limit"\n')
    assert box.check().verdicts == {"low": "proved"}


@pytest.mark.parametrize(
    ("target", "says"),
    [
        ("src/shop", "`falsify discover src/shop`"),
        ("cart.py:2", "`src/shop/cart.py`?"),
        ("src/shop/cart.py:7", "ends at line 6"),
    ],
)
def test_a_near_miss_says_what_to_type(bare, target, says):
    done = bare.run("add", target)
    assert (done.status, says in done.err) == (2, True)


@pytest.mark.parametrize("other", ["tests/test_cart.py", "mutants/cart.toml"])
def test_a_diff_with_other_uncommitted_work_is_refused(shop, other):
    shop.commit()
    shop.edit("src/shop/cart.py", "qty = 99", "qty = 98")
    before = shop.write({other: shop.read(other) + "# new work\n"}).contents()
    done = shop.run("add", "--diff", "-", stdin=shop.git("diff") + "\n")
    assert (done.status, other in done.err, shop.contents()) == (2, True, before)


@pytest.mark.parametrize("command", [("add", "project/src/shop/cart.py:2"), ("discover", "project/src")])
def test_the_folder_above_a_project_does_not_become_one(shop, command):
    done = shop.run(*command, cwd=shop.root.parent)
    assert (done.status, "`project`" in done.err, os.listdir(shop.root.parent)) == (2, True, ["project"])
