"""Running a suite through a built-in runner, with no mutant and no verdict."""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from falsify.engine.inventory import inventory_of
from falsify.engine.pool import Engine
from falsify.model import Suite
from falsify.runners.base import Job
from falsify.scratch.listing import Listing
from falsify.scratch.scratch_dir import ScratchDir
from falsify.spec import open_project


@contextmanager
def runner(box, name):
    """Gives a function from a suite's arguments and the fields of a job to the run."""
    project = open_project(box.root)
    with ScratchDir() as space, Engine(project, space, Listing(project.root, project.config)) as engine:
        yield lambda *args, seconds=120, **fields: engine.workers[0].run(Job(Suite(args, name), seconds, **fields))


def inventory(box, name, *args):
    """The suite's inventory, with every file taken as one that may be mutated."""
    project = open_project(box.root)
    listing = Listing(project.root, project.config)
    with ScratchDir() as space, Engine(project, space, listing, listing.files()) as engine:
        found = inventory_of(engine.workers[0], Suite(args, name))
    assert not found.problem
    return found


def outcomes(run, prefix=""):
    """Each test's outcome, or for a failure the phase in which it first failed."""
    assert run.ending == "finished", (run.problem, run.output)
    return {
        test.removeprefix(prefix): result.failures[0].phase if result.failures else result.outcome
        for test, result in run.results.items()
    }


def install(box, package, folder="."):
    """Link a package from the node_modules that FALSIFY_NODE_MODULES names. CI has one, so there a lack fails."""
    installed = Path(os.environ.get("FALSIFY_NODE_MODULES", os.devnull))
    if not (installed / package).is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {package} in FALSIFY_NODE_MODULES")
    modules = box.root / folder / "node_modules"
    (modules / ".bin").mkdir(parents=True, exist_ok=True)
    (modules / package).symlink_to(installed / package)
    (modules / ".bin" / package).symlink_to((installed / ".bin" / package).resolve())
