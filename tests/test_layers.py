"""Data moves one way, and each outside library is known to few modules."""

import ast
from graphlib import TopologicalSorter

from support import REPOSITORY

PACKAGE = REPOSITORY / "falsify"
PARTS = {path.stem for path in PACKAGE.iterdir()}


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


IMPORTS = {path.relative_to(PACKAGE).as_posix(): set(imports(path)) for path in PACKAGE.rglob("*.py")}


def test_the_parts_have_no_cycle_and_come_in_order():
    needs = {}
    for file, names in IMPORTS.items():
        part = file.partition("/")[0].removesuffix(".py")
        used = {name.split(".")[1] for name in names if name.startswith("falsify.")} & PARTS
        needs.setdefault(part, set()).update(used - {part})
    assert set(TopologicalSorter(needs).static_order()) == needs.keys()
    assert not needs["probe"]
    assert not needs["model"]
    assert needs["proof"] <= {"model"}
    assert needs["report"].isdisjoint({"spec", "languages", "scratch", "runners", "engine", "proof", "commands"})


def test_libcst_and_mutmut_stay_in_their_places():
    users = {file for file, names in IMPORTS.items() if {n.partition(".")[0] for n in names} & {"libcst", "mutmut"}}
    assert users and all(file.startswith("languages/python/") for file in users)
