"""The scratch code is what runs, however the project is installed and however its tests reach it."""

import os
import py_compile
import shutil
import zipfile

import pytest
from support import CAP, CART, GUARD

PROVED = {"guard": "proved"}
MAIN = "import sys\nfrom shop.cart import total\nprint(total(5, int(sys.argv[1])))\n"


@pytest.fixture
def bare(shop):
    """The shop, with nothing in its configuration that leads to `src`."""
    return shop.write({"pytest.ini": "[pytest]\n"})


@pytest.fixture
def editable(bare):
    (bare.site / "shop.pth").write_text(f"{bare.root / 'src'}\n")
    return bare


def distribution(site, name, *files, entry_points=""):
    info = site / f"{name}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (info / "RECORD").write_text("".join(f"{file},,\n" for file in files))
    (info / "entry_points.txt").write_text(entry_points)


def test_not_installed_at_all(bare):
    assert bare.check().verdicts == PROVED


def test_editable_by_path_file(editable):
    row = editable.check().rows["guard"]
    assert (row["verdict"], row["files"][0]["loaded_from"]) == ("proved", ["<scratch>/src/shop/cart.py"])


def test_editable_by_finder_under_another_name(bare):
    (bare.root / "src/shop").rename(bare.root / "lib")
    finder = f"""
import importlib.util, sys
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name == "shop":
            return importlib.util.spec_from_file_location(name, {str(bare.root / "lib/__init__.py")!r})
sys.meta_path.append(Finder)
"""
    (bare.site / "finder.py").write_text(finder)
    (bare.site / "finder.pth").write_text("import finder\n")
    assert bare.spec(GUARD, top='file = "lib/cart.py"').check().verdicts == PROVED


def test_imported_by_a_path_file_before_the_probe(editable):
    (editable.site / "zz.pth").write_text("import shop.cart\n")
    assert editable.check().verdicts == PROVED


def test_installed_as_a_copy_with_a_generated_file(bare):
    bare.write(
        {"src/shop/__init__.py": "from shop import _version\n", "pyproject.toml": '[project]\nname = "Shop.X"\n'}
    )
    shutil.copytree(bare.root / "src/shop", bare.site / "shop")
    (bare.site / "shop/_version.py").touch()
    distribution(bare.site, "shop_x", "shop/__init__.py", "shop/cart.py")
    assert bare.check().verdicts == PROVED


def test_a_strangers_package_of_the_same_name_is_left_alone(bare):
    shutil.copytree(bare.root / "src/shop", bare.site / "shop")
    distribution(bare.site, "another", "shop/__init__.py", "shop/cart.py")
    done = bare.check()
    assert (done.status, done.verdicts) == (3, {"guard": "not-loaded"})
    assert done.rows["guard"]["files"][0]["loaded_from"] == ["<site-packages>/shop/cart.py"]
    assert bare.write({"falsify.toml": 'source_roots = ["src"]'}).check().verdicts == PROVED


def test_a_namespace_package_in_a_monorepo_installed_as_a_copy(bare):
    shutil.rmtree(bare.root / "src")
    bare.write({"packages/one/src/acme/shop/__init__.py": "", "packages/one/src/acme/shop/cart.py": CART})
    shutil.copytree(bare.root / "packages/one/src/acme", bare.site / "acme")
    (bare.site / "acme/other.py").touch()
    bare.edit("tests/test_cart.py", "from shop", "import acme.other\nfrom acme.shop")
    assert bare.spec(GUARD, top='file = "packages/one/src/acme/shop/cart.py"').check().verdicts == PROVED


def test_the_project_is_a_plugin_that_is_installed_as_a_copy(bare):
    bare.write({"src/shop/plugin.py": "import shop.cart\n", "pyproject.toml": '[project]\nname = "shop"\n'})
    shutil.copytree(bare.root / "src/shop", bare.site / "shop")
    files = [f"shop/{name}.py" for name in ("__init__", "cart", "plugin")]
    distribution(bare.site, "shop", *files, entry_points="[pytest11]\nshop = shop.plugin\n")
    assert bare.check(PYTEST_ADDOPTS="-p shop").verdicts == PROVED


def test_a_module_loaded_by_its_absolute_path(bare):
    load = f"""
import importlib.util
spec = importlib.util.spec_from_file_location("cart", {str(bare.root / "src/shop/cart.py")!r})
spec.loader.exec_module(cart := importlib.util.module_from_spec(spec))
total = cart.total"""
    bare.edit("tests/test_cart.py", "from shop.cart import total", load)
    assert bare.check().verdicts == PROVED


def test_a_module_from_an_archive_is_not_loaded(bare):
    with zipfile.ZipFile(bare.folder / "shop.zip", "w") as archive:
        archive.writestr("shop/__init__.py", "")
        archive.writestr("shop/cart.py", CART)
    assert bare.check(PYTHONPATH=str(bare.folder / "shop.zip")).verdicts == {"guard": "not-loaded"}


@pytest.mark.parametrize(
    "call",
    [
        '[sys.executable, "-m", "shop", "-1"]',
        '[sys.executable, "-m", "shop", "-1"], env={"PATH": os.defpath}',
        '[sys.executable, "-I", "-m", "shop", "-1"]',
        'f"{sys.executable} -m shop -1", shell=True, env={}',
    ],
)
def test_a_subprocess(editable, call):
    test = f"def test_negative(tmp_path):\n    assert subprocess.check_output({call}, cwd=tmp_path) == b'0\\n'\n"
    editable.write({"src/shop/__main__.py": MAIN, "tests/test_cart.py": f"import os, subprocess, sys\n{test}"})
    assert editable.check().verdicts == PROVED


def test_an_import_that_fails_in_a_subprocess_is_unviable(editable):
    test = "def test_negative():\n    subprocess.run([sys.executable, '-m', 'shop', '-1'], check=True)\n"
    editable.write({"src/shop/__main__.py": MAIN, "tests/test_cart.py": f"import subprocess, sys\n{test}"})
    editable.spec(GUARD.replace('delete_guard = "qty < 0"', 'text = { from = "def total", to = "1 / 0\\ndef total" }'))
    assert editable.check().verdicts == {"guard": "unviable"}


def test_a_spawned_worker(editable):
    tests = """
        import multiprocessing
        from shop.cart import total

        def test_negative():
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                assert pool.apply(total, (5, -1)) == 0
    """
    assert editable.write({"tests/test_cart.py": tests}).check().verdicts == PROVED


def test_the_interpreters_own_sitecustomize_still_runs(shop):
    (shop.site / "sitecustomize.py").write_text("import builtins\nbuiltins.QTY = -1\n")
    shop.edit("tests/test_cart.py", "total(5, -1)", "total(5, QTY)")
    assert shop.check().verdicts == PROVED


def test_bytecode_that_python_would_trust_is_left_out(shop):
    source = shop.root / "src/shop/cart.py"
    source.write_text("total = None\n")
    py_compile.compile(str(source), invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    source.write_text(CART)
    assert shop.check().verdicts == PROVED


def test_edits_of_the_same_size_in_the_same_second(shop):
    os.utime(shop.root / "src/shop/cart.py")
    edits = ['replace = { from = "qty > 99", to = "qty < 99" }', 'replace = { from = "qty = 99", to = "qty = 98" }'] * 3
    shop.spec(*(CAP.replace('"cap"', f'"m{n}"').replace('delete_guard = "qty > 99"', e) for n, e in enumerate(edits)))
    shop.write({"src/shop/cart.py": CART + "\n\ntotal(0, 0)\n"})  # so that each run imports the file
    assert list(shop.check("--jobs", 1).verdicts.values()) == ["proved", "survived"] * 3


def test_no_bytecode_is_written_to_an_environment_in_the_project(shop):
    (shop.site / "extra.py").touch()
    (shop.folder / "env").rename(shop.root / ".venv")
    shop.write({"tests/conftest.py": "import extra\n"})
    assert shop.check(VIRTUAL_ENV="").verdicts == PROVED


def test_a_module_that_was_deleted_does_not_come_from_the_installed_copy(bare):
    bare.write({"src/shop/__init__.py": "from shop import gone\n"})
    shutil.copytree(bare.root / "src/shop", bare.site / "shop")
    (bare.site / "shop/gone.py").touch()
    assert bare.check().verdicts == {"guard": "baseline-red"}


def test_a_sibling_package_does_not_come_from_its_stale_copy(bare):
    bare.write({"libs/tax/pyproject.toml": "", "libs/tax/src/tax.py": "RATE = 2\n"})
    (bare.site / "tax.py").write_text("RATE = 1\n")
    assert bare.write({"tests/conftest.py": "import tax\nassert tax.RATE == 2\n"}).check().verdicts == PROVED


def test_a_script_that_sets_its_own_python_path(editable):
    test = "def test_negative():\n    assert subprocess.check_output(['sh', 'run.sh']) == b'0\\n'\n"
    editable.write({"src/shop/__main__.py": MAIN, "tests/test_cart.py": f"import subprocess\n{test}"})
    assert editable.write({"run.sh": "PYTHONPATH=elsewhere exec python -m shop -1\n"}).check().verdicts == PROVED
