"""What a `[runner]` table's suite shows of which files are tests."""

from falsify.engine.inventory import inventory_of
from falsify.engine.pool import Engine
from falsify.model import Command, Results, Suite
from falsify.scratch.listing import Listing
from falsify.scratch.scratch_dir import ScratchDir
from falsify.spec import open_project


def roles(box, *argv):
    project = open_project(box.root)
    runner = Command(argv, Results(passed=r"^ok (\S+)", failed=r"^FAIL (\S+)"))
    with ScratchDir() as space, Engine(project, space, listing := Listing(project.root, project.config)) as engine:
        found = inventory_of(engine.workers[0], Suite((), runner))
    assert not found.problem
    return {path: found.role(path) for path in listing.files()}


def test_the_tests_are_the_harness_and_its_table_though_the_code_has_the_same_words(box):
    harness = 'while read -r name; do sh "$1" "$name" && echo "ok $name"; done < rows.txt'
    files = {"run.sh": harness, "rows.txt": "add\nremove\n", "tool": "#!/bin/sh\ncase $1 in add|remove) ;; esac"}
    box.write({"falsify.toml": "", "notes.txt": "add remove", "self.sh": "echo ok self", **files})
    assert roles(box, "sh", "./run.sh", "tool") == {
        "run.sh": "test",
        "rows.txt": "test",
        "tool": "source",
        "self.sh": "source",
        "notes.txt": "other",
        "falsify.toml": "other",
    }
    assert roles(box, "sh", "self.sh")["self.sh"] == "source"
