"""No process of a run can change the user's tree. Where the kernel cannot see to that, a change voids the run."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import pytest
from support import NEGATIVE

from falsify.model import Config, Project
from falsify.scratch.guard import PYTHON_ONLY, TreeChanged, TreeGuard
from falsify.scratch.listing import Listing
from falsify.scratch.scratch_dir import ScratchDir
from falsify.scratch.snapshot import Snapshot
from falsify.system import process
from falsify.system.protection import LANDLOCK, MOUNT

METHODS = pytest.mark.parametrize("method", [MOUNT, LANDLOCK])
# Run in the folder that holds `checkouts/project`.
DAMAGE = """
echo x > checkouts/project/pytest.ini; touch checkouts/project/new; ln checkouts/project/pytest.ini tmp/hard
echo x > tmp/hard; mv checkouts/project tmp/moved; mv checkouts tmp/moved; mv checkouts moved; rm -rf checkouts
"""


def require_method(method, folder):
    (folder / "spare").mkdir()
    if sys.platform != "linux" or not process.works(process.Restriction(method, [str(folder)], [], f"{folder}/spare")):
        pytest.skip(f"this kernel refuses: {method}")


def guarded(project, space):
    return closing(TreeGuard(Snapshot(project, space, Listing(project.root, project.config)), space))


def run(script, folder):
    return process.execute(["sh", "-c", script], os.environ, folder, process.Limits(60, 1 << 32, threading.Event()))


@METHODS
def test_the_project_and_its_git_folders_are_read_only(shop, method, monkeypatch):
    require_method(method, shop.folder)
    shop.write({"data/a": "", ".venv/pyvenv.cfg": "", ".venv/bin/python": ""}).commit()
    main = shop.root.rename(shop.folder / "main")
    subprocess.run(["git", "worktree", "add", "-q", shop.root], cwd=main, env=shop.env, check=True)
    before, works = shop.contents(), process.works
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setattr(process, "works", lambda restriction: restriction.method == method and works(restriction))
    with ScratchDir() as space, guarded(Project(shop.root, Config(link=("data",))), space) as guard:
        assert guard.method == method
        assert run(f"touch checkouts/project/data/b tmp/a {space.path}/a && mv tmp/a tmp/b", shop.folder).status == 0
        run("rm checkouts/project/data/b; rm -rf main/.git", shop.folder)
        assert shop.contents() == before
    with ScratchDir() as space, guarded(Project(shop.root), space):
        run(DAMAGE, shop.folder)
    assert (shop.contents(), shop.git("status", "--short"), process.restrictions) == (before, "", [])


@METHODS
def test_as_an_ordinary_user(method, tmp_path):
    require_method(method, tmp_path)
    user = os.geteuid() or 54321
    script = f"""
import ctypes, encodings.ascii, os
from falsify.system.protection import restrict
if os.geteuid() == 0:
    os.setgroups([]), os.setgid({user}), os.setuid({user})
    ctypes.CDLL(None).prctl(4, 1, 0, 0, 0)  # dumpable, as after an exec
try:
    restrict({method!r}, [os.path.abspath("checkouts/project")], [], os.path.abspath("spare"))
except PermissionError:
    os._exit(77)
os.execv("/bin/sh", ["sh", "-c", {DAMAGE + "touch tmp/mine; id -u"!r}])"""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:  # pytest's folders are closed to other users
        top = Path(name)
        for folder in ("checkouts/project", "tmp", "spare"):
            (top / folder).mkdir(parents=True)
        (top / "checkouts/project/pytest.ini").write_text("mine")
        for path in (top, *top.rglob("*")):
            os.chown(path, user, -1 if os.geteuid() else user)
        done = subprocess.run([sys.executable, "-c", script], cwd=top, capture_output=True, text=True)
        if done.returncode == 77:
            pytest.skip(f"this kernel refuses an ordinary user: {method}")
        assert (done.stdout, (top / "tmp/mine").exists()) == (f"{user}\n", True), done.stderr
        assert {path.name: path.read_text() for path in (top / "checkouts/project").iterdir()} == {"pytest.ini": "mine"}


def damaging(shop, script):
    """Have the mutant, and only the mutant, run a shell script."""
    call = f"import subprocess\n    total(5, -1) and subprocess.run({script!r}, shell=True, cwd={str(shop.folder)!r})"
    shop.edit("tests/test_cart.py", "def test_negative():", f"def test_negative():\n    {call}")
    return shop


def test_a_mutant_and_a_gate_that_would_remove_the_project(shop):
    require_method(MOUNT, shop.folder)
    damaging(shop, DAMAGE).write({"falsify.toml": f'[gates]\ntidy = "rm -rf {shop.root}"'}).commit()
    done = shop.check("--gates")
    assert done.json["protection"].startswith(MOUNT)
    assert done.json["gates"][0]["status"] == 1


def test_without_the_kernel_a_change_voids_the_run_and_the_files_are_rescued(shop):
    original = damaging(shop, "rm checkouts/project/pytest.ini").read("pytest.ini")
    done = shop.run("check", FALSIFY_PORTABLE="1")
    assert (done.status, done.out, "YOUR WORKING TREE CHANGED during the run: `pytest.ini`" in done.err) == (
        3,
        "",
        True,
    )
    assert Path(re.search(r"are in (\S+)\.", done.err)[1], "pytest.ini").read_text() == original
    assert not (shop.root / "reports/falsify.json").exists() and not (shop.root / ".falsify/cache").exists()


def test_what_counts_as_a_change(shop, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(shop.folder / "tmp"))
    shop.write({"run.log": ""}).commit()
    with ScratchDir() as space, guarded(Project(shop.root, Config(kernel_protection=False)), space) as guard:
        shop.write({"run.log": "judging", "reports/1.json": "{}", "mutants/new.toml": "", ".idea/a": ""})
        guard.check()
        shutil.rmtree(shop.root / ".git/objects")
        (shop.root / "mutants/cart.toml").unlink()
        shop.write({"src/shop/__init__.py": "x"})
        with pytest.raises(
            TreeChanged, match=re.escape("`mutants/cart.toml`, `src/shop/__init__.py`, `.git/objects`.")
        ):
            guard.check()
        assert guard.method == PYTHON_ONLY


def test_the_python_guard_covers_parent_folders_descriptors_and_git(shop):
    attempts = f"""
import os, shutil, pytest
ROOT = {str(shop.root)!r}
def test_refusals():
    folder, above = os.open(ROOT, os.O_RDONLY), os.path.dirname(ROOT)
    for attempt in (
        lambda: shutil.rmtree(above),
        lambda: os.rename(above, above + "-moved"),
        lambda: os.remove("pytest.ini", dir_fd=folder),
        lambda: os.mkdir("new", dir_fd=folder),
        lambda: os.rename("pytest.ini", "new", src_dir_fd=folder),
        lambda: os.symlink("x", "new", dir_fd=folder),
        lambda: os.open("pytest.ini", os.O_WRONLY | os.O_TRUNC, dir_fd=folder),
        lambda: os.chmod(folder, 0o700),
        lambda: os.utime(ROOT + "/pytest.ini"),
        lambda: open(above + "/.git/HEAD", "w"),
    ):
        with pytest.raises(PermissionError, match="falsify keeps"):
            attempt()
    open({str(shop.folder / "all refused")!r}, "w").close()
"""
    shop.write({"tests/test_cart.py": shop.read("tests/test_cart.py") + attempts}).git("-C", "..", "init", "-q")
    done = shop.check(FALSIFY_PORTABLE="1")
    assert (done.verdicts, done.json["protection"]) == ({"guard": "baseline-red"}, PYTHON_ONLY)
    assert (shop.folder / "all refused").exists()


def test_bytecode_that_is_kept_outside_the_scratch_tree_is_not_used(shop):
    (shop.site / "prefix.pth").write_text(f"import sys; sys.pycache_prefix = {str(shop.folder / 'bytecode')!r}\n")
    assert shop.check().rows["guard"]["failed"] == [NEGATIVE]
    assert list((shop.folder / "bytecode").rglob("*.pyc")) and not list((shop.folder / "bytecode").rglob("cart.*"))


@METHODS
def test_another_mount_of_the_project_is_protected_too(method, tmp_path):
    require_method(method, tmp_path)
    for folder in ("above/project/data", "view", "view of above", "part"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "above/project/data/kept").touch()
    script = f"""
import os
from falsify.system.protection import restrict, with_other_views
restrict({method!r}, with_other_views([os.path.abspath("above/project")]), [], os.path.abspath("spare"))
os.system("rm above/project/data/kept view/data/kept view\\\\ of\\\\ above/project/data/kept part/kept; echo tried")"""
    mounts = "mount -B above/project view && mount -B above 'view of above' && mount -B above/project/data part"
    command = ["unshare", "-rm", "sh", "-c", f'{mounts} && exec "$0" -c "$1"', sys.executable, script]
    if not shutil.which("unshare") or subprocess.run([*command[:4], mounts], cwd=tmp_path).returncode:
        pytest.skip("nothing can be mounted here")
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout == "tried\n"
    assert (tmp_path / "above/project/data/kept").exists()
