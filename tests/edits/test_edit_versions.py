"""A project may be written for a newer or an older Python than the one that falsify runs on."""

import ast
import subprocess
import sys
from functools import cache
from pathlib import Path
from shutil import which

import pytest
from edit_support import after, edit, mutate, stale

from falsify.languages import generate
from falsify.languages.pyast import syntax
from falsify.languages.pyast.trees import same

NEWER = """\
type Pair[T] = tuple[T, T]
def cap[T](n: T, d):
    if n > 9:
        return f"{d["high"]}"
    if f"{d["low"]}" == n:
        return 0
    return max(
        f"{'\\n'.join(d)}", n)
"""


@cache
def installed(minor):
    for python in (which(f"python3.{minor}"), *Path.home().glob(f".pyenv/versions/3.{minor}.*/bin/python")):
        if python and subprocess.run([python, "-c", ""], capture_output=True).returncode == 0:
            return str(python)
    return None


@pytest.fixture
def project_on(monkeypatch):
    def use(*minors):
        python = next(filter(None, map(installed, minors)), None) or pytest.skip("needs another version of Python")
        monkeypatch.setattr(syntax, "_find_interpreter", lambda: python)
        return python

    return use


@pytest.mark.parametrize(
    ("change", "old", "new"),
    [
        (edit("delete_guard", "n > 9", scope="cap"), '    if n > 9:\n        return f"{d["high"]}"\n', ""),
        (edit("delete_guard", "f'{d[\"low\"]}' == n"), '    if f"{d["low"]}" == n:\n        return 0\n', ""),
        (edit("replace", "'high'", '"top"'), "high", "top"),
        (edit("reroute", "tuple", "list"), "tuple", "list"),
        (edit("stub", "0", scope="cap"), NEWER[NEWER.index("if n") :], "return 0\n"),
    ],
)
def test_a_file_with_newer_syntax_is_edited(project_on, change, old, new):
    project_on(13, 12)
    assert after(NEWER, change) == NEWER.replace(old, new)


def test_a_file_with_newer_syntax_has_mutants(project_on):
    project_on(13, 12)
    edits = [candidate.edit for candidate in generate("m.py", NEWER.encode())]
    assert [each.kind for each in edits].count("delete_guard") == 2
    assert all(after(NEWER, each) != NEWER for each in edits)


def test_a_name_that_is_left_unbound_is_seen_in_such_a_file(project_on):
    project_on(13, 12)
    assert "leaves `gone` unbound" in mutate(NEWER, edit("reroute", "max", "gone")).defect


def test_a_backslash_in_an_f_string_is_written_on_any_python(project_on):
    project_on(13, 12)
    tree = syntax.parse_as_project(r"""s = f"\t{'\n'.join(d)!r:>{n}}" """)
    assert same(syntax.parse_as_project(syntax.unparse(tree)), tree)


def test_a_file_that_the_projects_python_refuses_too_gets_that_error(project_on):
    project_on(13, 12)
    assert "does not parse at line 9" in stale(f"{NEWER}a b\n", edit("delete", "a")).cause


@pytest.mark.parametrize(
    ("code", "change"),
    [("s = f'{a}'\n", edit("replace", "a", "'x'")), ('s = f"{A.__name__[:1]}"\n', edit("reroute", "A", "os:getcwd"))],
)
def test_an_older_python_can_read_a_changed_f_string(project_on, code, change):
    subprocess.run([project_on(10, 11), "-c", after(code, change)], check=True)


@pytest.mark.parametrize("code", ["f\"{d['a']}\"", "g(f'''{f\"{d['a']}\"}''')", "f'{a:{b}}' + f''", "f\"'{a}'\""])
def test_a_snippet_has_no_quotes_that_only_python_3_12_reads(project_on, code):
    written = syntax.unparse(ast.parse(code))
    assert ast.dump(ast.parse(written)) == ast.dump(ast.parse(code))
    project_on(10, 11)
    assert syntax.parse_as_project(written)


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="needs syntax that is newer than this Python")
def test_without_a_newer_interpreter_the_cause_and_the_fix_are_named(monkeypatch):
    monkeypatch.setattr(syntax, "_find_interpreter", lambda: sys.executable)
    fix = stale(f"# unseen\n{NEWER}", edit("delete", "return 0")).fix
    assert f"Python 3.{sys.version_info.minor}" in fix
    assert "`--python`" in fix
