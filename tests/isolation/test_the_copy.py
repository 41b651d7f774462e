"""The scratch tree is the working tree as it stands, each run starts clean, and the user's files stay as they are."""

import os

from support import CAP, GUARD

PROVED = {"guard": "proved"}


def with_test(shop, body):
    """Add a test that must pass with and without the mutant."""
    lines = "".join(f"    {line}\n" for line in body.strip().splitlines())
    head = "import os, shutil, subprocess, tempfile\nfrom pathlib import Path\n"
    return shop.write({"tests/test_cart.py": f"{head}{shop.read('tests/test_cart.py')}\n\ndef test_extra():\n{lines}"})


def test_ignored_files_come_along_and_caches_do_not(shop):
    shop.write(
        {".gitignore": "build/\n", "build/rates": "1", ".mypy_cache/x": "", "env/pyvenv.cfg": "", "env/bin/x": ""}
    )
    with_test(
        shop, 'assert Path("build/rates").exists()\nassert not {".mypy_cache", "env"} & set(os.listdir())'
    ).commit()
    assert shop.check().verdicts == PROVED


def test_tests_get_a_repository_of_their_own(shop):
    body = """
assert subprocess.check_output(["git", "log", "--format=%s"]) == b"work\\n"
subprocess.run("git rm -q pytest.ini && git commit -qm mine && git tag mine", shell=True, check=True)"""
    with_test(shop, body).commit()
    assert shop.check(GIT_DIR=str(shop.root / ".git")).verdicts == PROVED


def test_a_linked_worktree_gets_one_too(shop):
    with_test(shop, 'subprocess.run("git commit -q --allow-empty -m mine && git tag mine", shell=True, check=True)')
    head = shop.commit()
    shop.git("worktree", "add", "-q", str(shop.folder / "tree"))
    assert shop.check("-C", shop.folder / "tree").verdicts == PROVED
    assert shop.git("rev-parse", "tree") == head


def test_a_project_below_the_top_of_its_repository(shop):
    with_test(shop, 'subprocess.run("git ls-files --error-unmatch pytest.ini && git tag mine", shell=True, check=True)')
    shop.git("-C", "..", "init", "-q")
    shop.git("add", "-A")
    shop.git("commit", "-qm", "work")
    done = shop.check()
    assert (done.verdicts, done.json["prefix"], shop.git("tag")) == (PROVED, "project/", "")


def test_a_relative_path_that_leaves_the_project(shop):
    (shop.folder / "golden").write_text("10")
    assert with_test(shop, 'assert Path("../../golden").read_text() == "10"').check().verdicts == PROVED


def test_links_into_the_project_point_into_the_copy(shop):
    (shop.root / "lib").symlink_to(shop.root / "src")
    (shop.folder / "back").symlink_to(shop.root / "src")
    (shop.root / "round").symlink_to("../../back")
    (shop.root / "up").symlink_to(shop.root.parent)
    (shop.root / "loop").symlink_to("loop")
    (shop.root / "dangling").symlink_to(shop.root / "absent")
    os.mkfifo(shop.root / "pipe")
    with_test(shop, 'subprocess.run("touch lib/a round/b up/project/c dangling", shell=True, check=True)')
    shop.write({"pytest.ini": "[pytest]\npythonpath = lib\n"}).spec(GUARD, top='file = "lib/shop/cart.py"')
    assert shop.check().verdicts == PROVED


def test_each_run_starts_clean(shop):
    body = """
assert not Path("tests/made").exists() and not Path("../beside").exists() and not os.listdir(tempfile.gettempdir())
assert Path("data/a").read_text() == "1" and Path("data/b").exists() and not Path("src/shop/__pycache__/x").exists()
for path in ("tests/made", "../beside", "data/a", "src/shop/__pycache__/x", tempfile.gettempdir() + "/lock"):
    Path(path).write_text("2")
os.remove("data/b")"""
    with_test(shop, body).write({"data/a": "1", "data/b": ""}).spec(GUARD, CAP)
    assert shop.check("--jobs", 1).verdicts == {"guard": "proved", "cap": "survived"}


def test_a_reset_does_not_pass_through_a_link_that_a_test_made(shop):
    body = f'os.remove("data/a")\nos.rmdir("data")\nos.symlink({str(shop.root / "keep")!r}, "data")'
    with_test(shop, body).write({"data/a": "scratch", "keep/a": "mine", "keep/b": "mine"})
    assert shop.check().verdicts == PROVED


def test_a_write_by_absolute_path_is_refused(shop):
    row = with_test(shop, f"Path({str(shop.root / 'pytest.ini')!r}).write_text('')").check().rows["guard"]
    assert (row["verdict"], "pytest.ini in your working tree" in row["cause"]) == ("baseline-red", True)


def test_a_variable_that_names_the_project_names_the_copy(shop):
    with_test(shop, 'Path(os.environ["DATA"], "out").touch()\nassert os.path.samefile(os.environ["PWD"], ".")')
    assert shop.check(DATA=str(shop.root / "tests")).verdicts == PROVED


def test_the_temp_folder_may_be_in_the_project(shop):
    (shop.root / "tmp").mkdir()
    assert shop.check(TMPDIR=str(shop.root / "tmp")).verdicts == PROVED


def test_a_large_tree_is_refused_with_what_to_do(shop):
    shop.write({"falsify.toml": "copy_limit = 1", "videos/a": bytes(2 << 20), "models/a": bytes(2 << 20)})
    done = shop.run("check")
    assert done.status == 2
    assert all(word in done.err for word in ("videos (2 MB", "`exclude`", "`link`"))
    shop.write({"falsify.toml": 'copy_limit = 1\nexclude = ["videos"]\nlink = ["models"]'})
    with_test(shop, 'assert not Path("videos").exists() and Path("models/a").stat().st_size')
    assert shop.check().verdicts == PROVED


def test_a_patch_cannot_write_through_a_linked_folder(shop):
    patch = "--- /dev/null\n+++ b/models/new\n@@ -0,0 +1 @@\n+x\n"
    shop.write({"falsify.toml": 'link = ["models"]', "models/a": "", "mutants/new.diff": patch})
    done = shop.spec(GUARD.replace('delete_guard = "qty < 0"', 'patch = "new.diff"'), top="").check()
    assert (done.status, "models/new" in done.err) == (2, True)


def test_reports_that_cannot_be_written_are_known_at_once(shop):
    done = shop.write({"reports": "a file"}).run("check")
    assert (done.status, "Cannot write to" in done.err, "proved" in done.text) == (2, True, False)


def test_two_runs_at_once(shop):
    with shop.start("check") as first, shop.start("check") as second:
        outputs = [first.communicate()[0], second.communicate()[0]]
    assert all("1 of 1 proved" in output for output in outputs)
    assert shop.run("verify").status == 0
    assert shop.check().rows["guard"]["cached"]
    assert not list((shop.folder / "tmp").iterdir())


def test_a_child_with_its_own_environment_gets_the_runs_temp_folder(shop):
    body = """
said = subprocess.check_output("echo $TMPDIR", shell=True, env={}, text=True)
assert said.strip() == tempfile.gettempdir()"""
    assert with_test(shop, body).check().verdicts == PROVED
