"""What a receipt records, and how long it stands."""

import hashlib
import json

import jsonschema
import pytest
from support import CAP, CART, GUARD, REPOSITORY

from falsify.engine import shadows
from falsify.engine.redaction import Redactor


def test_the_receipt_records_its_sources(shop):
    commit = shop.commit()
    receipt = shop.check().json
    jsonschema.validate(receipt, json.loads((REPOSITORY / "schemas/receipt.schema.json").read_text()))
    [row] = receipt["mutants"]
    assert (receipt["commit"], receipt["dirty"]) == (commit, False)
    assert row["files"][0]["before"] == hashlib.sha256(CART.encode()).hexdigest() != row["files"][0]["after"]
    assert (row["baseline"]["passed"], row["counts"]["passed"], row["counts"]["failed"]) == (2, 1, 1)
    assert {"falsify", "python", "pytest"} <= receipt["versions"].keys()
    assert not shop.check().json["dirty"]
    assert shop.write({"notes": ""}).check().json["dirty"]


def test_it_holds_no_local_path_and_no_value_from_the_environment(shop):
    leak = "import json, os, sys\ndef test_negative(tmp_path):\n    if total(5, -1):\n"
    leak += "        json.loads('0', parse_int=lambda _: [][0] if not os else open(' '.join(\n"
    leak += "            [__file__, str(tmp_path), sys.executable, os.environ['SHOP_TOKEN'], os.environ['MODE']])))"
    shop.edit("tests/test_cart.py", "def test_negative():\n    assert total(5, -1) == 0", leak)
    shop.spec(GUARD + '\nenv = { MODE = "from-the-spec" }')
    python = shop.site.parents[2] / "bin/python"
    done = shop.check("-C", shop.root, "--python", python, SHOP_TOKEN="hunter2")
    assert (done.verdicts, "$SHOP_TOKEN" in done.out) == ({"guard": "proved"}, True)
    for secret in (str(shop.folder), "hunter2", "from-the-spec", json.__path__[0]):
        assert secret not in done.out + shop.read("reports/falsify.md")
    assert done.json["command"] == ["falsify", "check", "--format", "json"]


def test_a_rebase_that_leaves_the_inputs_alone(shop):
    shop.commit()
    shop.check()
    shop.write({"src/shop/other.py": "", "body.md": "", "tests/test_other.py": ""}).commit()
    assert shop.run("verify").status == 0


def test_verify_names_the_files_and_the_rows(shop):
    shop.write({"tests/test_more.py": "import os\ndef test_data():\n    assert os.listdir('data')\n", "data/a": ""})
    shop.spec(GUARD, CAP + '\nsuite = ["tests"]').check()

    def after(files):
        before = {name: shop.read(name) for name in files if (shop.root / name).exists()}
        found = shop.write(files).run("verify", "--format", "json")
        for name in files:
            (shop.root / name).unlink()
        shop.write(before)
        assert found.status == 1
        return {row["id"]: " ".join(row["changes"]) for row in found.json["outdated"]}

    assert after({"tests/test_more.py": ""}) == {"cap": "tests/test_more.py has changed"}
    assert after({"src/shop/cart.py": ""}) == dict.fromkeys(["guard", "cap"], "src/shop/cart.py has changed")
    assert after({"conftest.py": ""})["guard"] == "conftest.py is new"
    assert "tests/test_new.py" in after({"tests/test_new.py": ""})["cap"]
    assert "data/b" in after({"data/b": ""})["cap"]
    assert after({"mutants/cart.toml": shop.read("mutants/cart.toml").replace("qty < 0", "qty < 1")}).keys() == {
        "guard"
    }
    assert shop.run("verify").status == 0


def test_a_file_that_shadows_a_loaded_module_outdates_the_row(shop):
    shop.check()
    done = shop.write({"tests/shop/__init__.py": ""}).run("verify")
    assert (done.status, "tests/shop/__init__.py" in done.out) == (1, True)


@pytest.mark.parametrize(
    ("new", "matters"),
    [
        ("src/shop/cart/__init__.py", True),
        ("src/shop/cart.cpython-313-x86_64-linux-gnu.so", True),
        ("shop.py", True),
        ("tests/__init__.py", True),
        ("tests/json.py", True),
        ("src/yaml/__init__.py", True),
        ("tests/space/part.py", True),
        ("src/shop/json.py", False),
        ("src/other.py", False),
        ("tests/test_other.py", False),
        ("tests/shop/test_other.py", False),
        ("build/lib/shop/__init__.py", False),
    ],
)
def test_which_new_files_change_what_is_imported(new, matters):
    def with_folders(files):
        return {"/".join(file.split("/")[:depth]) for file in files for depth in range(1, 5)}

    read = ["src/shop/__init__.py", "src/shop/cart.py", "src/space/part.py", "tests/test_cart.py"]
    name = shadows.input_for(read, [frozenset({"/env/site-packages/yaml/loader.py"})], with_folders(read))
    before, after = (shadows.Modules(with_folders(files)).members(name) for files in (read, [*read, new]))
    assert (before != after) == matters


def test_a_new_mutant_is_named_only_after_a_run_of_them_all(shop):
    shop.write({"reports/one.json": shop.check("guard").out}).check()
    done = shop.spec(GUARD, CAP).run("verify", "--format", "json")
    assert (done.status, done.json["unjudged"], done.json["outdated"]) == (1, ["cap"], [])
    assert shop.run("verify", "reports/one.json").status == 0


def test_configuration_outdates_rows_and_gates_are_only_named(shop):
    gates = '[gates]\nlint = "true"\n'
    shop.write({"falsify.toml": gates}).check("--gates", "--timeout", "60")
    assert "`lint`" not in shop.run("verify").out
    done = shop.write({"falsify.toml": f"jobs = 1\n{gates}"}).run("verify")
    assert (done.status, "may be out of date: `lint`" in done.out) == (0, True)
    done = shop.write({"falsify.toml": f"repeat = 3\n{gates}"}).run("verify")
    assert (done.status, "repeat is configured differently" in done.out) == (1, True)


def test_what_is_in_reports_makes_the_tree_dirty_if_it_is_tracked_or_read(shop):
    shop.write({"reports/tracked.txt": "1"})
    shop.edit("tests/test_cart.py", "== 10", "== 10\n    __import__('linecache').getline('reports/read.txt', 1)")
    shop.commit()
    assert not shop.write({"reports/unread.txt": "1"}).check().json["dirty"]
    assert shop.write({"reports/tracked.txt": "2"}).check().json["dirty"]
    assert shop.write({"reports/tracked.txt": "1", "reports/read.txt": "1"}).check("--no-cache").json["dirty"]


def test_suites_and_test_ids_hold_no_local_path(shop):
    cases = f"import pytest\n@pytest.mark.parametrize('path', [{str(shop.folder / 'data')!r}])\ndef test_negative(path)"
    shop.edit("tests/test_cart.py", "def test_negative()", cases)
    done = shop.spec(f'{GUARD}\nsuite = ["tests", "--ignore={shop.folder}/other"]').check()
    assert (done.verdicts, str(shop.folder) in done.out) == ({"guard": "proved"}, False)
    assert done.rows["guard"]["failed"] == ["tests/test_cart.py::test_negative[<outside>/data]"]


def test_the_home_folder_and_short_values_are_scrubbed(tmp_path, monkeypatch):
    for name, value in {"HOME": "/ada", "DEPLOY": "prod7", "COLOUR": "green", "STAGE": "integration"}.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "integration").mkdir()
    (tmp_path / "integration/test_a.py").touch()
    redact = Redactor(tmp_path, variables=[("DB", "sesa"), ("ON", "1")])
    assert redact("in /ada. /adam prod7 green sesa 1") == "in ~. /adam $DEPLOY green $DB 1"
    assert redact.test("integration/test_a.py::test[sesa-/dev/null]") == "integration/test_a.py::test[$DB-/dev/null]"
