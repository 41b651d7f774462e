"""What a receipt records, and how long it stands."""

import hashlib
import json

import jsonschema
from support import CAP, CART, GUARD, REPOSITORY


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
    shop.write({"src/shop/other.py": "", "body.md": "", "tests/test_other.py": ""}).spec(GUARD, CAP).commit()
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
