"""Small real projects, and the real command to run on them."""

import json
import os
import shutil
import subprocess
import sys
import venv
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from textwrap import dedent

import pytest

REPOSITORY = Path(__file__).resolve().parents[1]

CART = """\
def total(price, qty):
    if qty < 0:
        return 0
    if qty > 99:
        qty = 99
    return price * qty
"""
TESTS = """\
from shop.cart import total


def test_negative():
    assert total(5, -1) == 0


def test_plain():
    assert total(5, 2) == 10
"""
NEGATIVE = "tests/test_cart.py::test_negative"
PLAIN = "tests/test_cart.py::test_plain"
GUARD = f'id = "guard"\ndelete_guard = "qty < 0"\nfalsifier = "{NEGATIVE}"'
CAP = f'id = "cap"\ndelete_guard = "qty > 99"\nfalsifier = "{PLAIN}"'


def require(*programs, header=None):
    """Skip the test if a toolchain is missing. CI installs them all, so there it fails."""
    missing = [program for program in programs if not shutil.which(program)]
    folders = ("/usr/include", "/usr/local/include", "/opt/homebrew/include")
    if header and not any(os.path.exists(f"{folder}/{header}") for folder in folders):
        missing.append(header)
    if missing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {', '.join(missing)}")


@dataclass
class Done:
    status: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        assert self.out, self.err
        return {row["id"]: row for row in self.json["mutants"]}

    @property
    def verdicts(self):
        return {name: row["verdict"] for name, row in self.rows.items()}


class Sandbox:
    def __init__(self, folder):
        self.folder = folder
        self.root = folder / "checkouts" / "project"
        self.root.mkdir(parents=True)
        (folder / "tmp").mkdir()
        skipped = ("PYTEST", "GITHUB_", "GIT_", "VIRTUAL_ENV", "CONDA_", "PYTHONDONTWRITE", "FORCE_COLOR")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(skipped)}
        self.env |= {"TMPDIR": str(folder / "tmp"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "200"}
        self.env |= {"GIT_CONFIG_GLOBAL": os.devnull}
        for role in ("AUTHOR", "COMMITTER"):
            self.env |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.invalid"}

    @cached_property
    def site(self):
        """The site-packages of an environment that the project's tests run in from now on."""
        home = self.folder / "env"
        venv.create(home, symlinks=True)
        site = next(home.glob("lib/python*/site-packages"))
        (site / "packages.pth").write_text(f"{Path(pytest.__file__).parents[1]}\n")
        self.env |= {"VIRTUAL_ENV": str(home), "PATH": f"{home / 'bin'}{os.pathsep}{self.env['PATH']}"}
        return site

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())
        return self

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write({name: self.read(name).replace(old, new).encode()})

    def spec(self, *mutants, top='file = "src/shop/cart.py"'):
        tables = "".join(f"\n[[mutant]]\n{dedent(mutant).strip()}\n" for mutant in mutants)
        return self.write({"mutants/cart.toml": f"{top}\n{tables}".encode()})

    def with_shop(self):
        files = {"src/shop/__init__.py": "", "src/shop/cart.py": CART, "tests/test_cart.py": TESTS}
        return self.write({"pytest.ini": "[pytest]\npythonpath = src\n", **files}).spec(GUARD)

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.root, env=self.env, capture_output=True, text=True, check=True)
        return done.stdout.strip()

    def commit(self, message="work"):
        if not (self.root / ".git").exists():
            self.git("init", "-qb", "main")
        self.git("add", "-A")
        self.git("commit", "-qm", message, "--allow-empty")
        return self.git("rev-parse", "HEAD")

    def start(self, *args, cwd=None, **env):
        command = [sys.executable, "-m", "falsify", *map(str, args)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, cwd=cwd or self.root, env=self.env | env, encoding="utf-8", **pipes)

    def run(self, *args, stdin="", cwd=None, **env):
        """Run falsify. No command may print a traceback of its own."""
        with self.start(*args, cwd=cwd, **env) as process:
            try:
                out, err = process.communicate(stdin, timeout=240)
            finally:
                process.kill()
        assert "Traceback (most recent call last)" not in err, err
        return Done(process.returncode, out, err)

    def check(self, *args, **env):
        """Run `falsify check`, which must leave the project as it was."""
        before = self.contents()
        done = self.run("check", "--format", "json", *args, **env)
        assert self.contents() == before
        return done

    def contents(self):
        found = {}
        for folder, folders, files in os.walk(self.root):
            if folder == str(self.root):
                folders[:] = [name for name in folders if name not in ("reports", ".falsify")]
            for path in (Path(folder, name) for name in [*folders, *files]):
                found[path] = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        return found
